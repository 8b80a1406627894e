"""before.py, mended."""

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

from shop import ApiError, heartbeat, request

mcp = FastMCP("shop")


async def call(ctx: Context, method: str, path: str, body: dict | None = None) -> str:
    """Under the fastmcp package, raise ToolError: mask_error_details hides the text of any other exception."""
    try:
        async with heartbeat(ctx):
            return await request(method, path, body)
    except ApiError as error:
        raise ToolError(str(error)) from None


@mcp.tool
async def get_order(order_id: int, ctx: Context) -> str:
    """Look up an order."""
    return await call(ctx, "GET", f"/orders/{order_id}")


@mcp.tool
async def create_order(item: str, ctx: Context) -> str:
    """Order an item."""
    # Other calls run during an await, so all that this one needs after it is in its own variables.
    reply = await call(ctx, "POST", "/orders", {"item": item})
    return f"Ordered {item}. {reply}"


mcp.run(show_banner=False)  # the banner asks PyPI for the latest version
