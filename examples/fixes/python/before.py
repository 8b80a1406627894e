"""A server on the official Python SDK, as it is often first written. after.py is the same server, mended."""

import os
import time

import httpx
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("shop")
client = httpx.Client(
    base_url="https://api.shop.test/v1",
    headers={"Authorization": f"Bearer {os.environ['SHOP_API_KEY']}"},
)


def request(method: str, path: str, body: dict | None = None) -> str:
    for _ in range(3):
        try:
            return client.request(method, path, json=body).raise_for_status().text
        except httpx.HTTPError as error:
            message = f"Request failed: {error}"
            time.sleep(0.2)
    return message


@mcp.tool()
def get_order(order_id: int) -> str:
    """Look up an order."""
    return request("GET", f"/orders/{order_id}")


@mcp.tool()
def create_order(item: str) -> str:
    """Order an item."""
    return request("POST", "/orders", {"item": item})


mcp.run()
