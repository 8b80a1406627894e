"""A server on the fastmcp package, as it is often first written. after.py is the same server, mended."""

import os

import httpx
from fastmcp import FastMCP

mcp = FastMCP("shop")
client = httpx.AsyncClient(base_url="https://api.shop.test/v1", params={"api_key": os.environ["SHOP_API_KEY"]}, timeout=30)
ordered = None


@mcp.tool
async def get_order(order_id: int) -> str:
    """Look up an order."""
    response = await client.get(f"/orders/{order_id}")
    return response.raise_for_status().text


@mcp.tool
async def create_order(item: str) -> str:
    """Order an item."""
    global ordered
    ordered = item
    response = await client.post("/orders", json={"item": item})
    return f"Ordered {ordered}. {response.raise_for_status().text}"


mcp.run(show_banner=False)  # the banner asks PyPI for the latest version
