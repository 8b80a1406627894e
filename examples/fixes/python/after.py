"""before.py, mended. The SDK turns the ApiError that shop.py raises into a result with isError."""

from mcp.server.fastmcp import Context, FastMCP

from shop import heartbeat, request

mcp = FastMCP("shop")


@mcp.tool()
async def get_order(order_id: int, ctx: Context) -> str:
    """Look up an order."""
    async with heartbeat(ctx):
        return await request("GET", f"/orders/{order_id}")


@mcp.tool()
async def create_order(item: str, ctx: Context) -> str:
    """Order an item."""
    async with heartbeat(ctx):
        return await request("POST", "/orders", {"item": item})


mcp.run()
