"""An OAuth resource server on FastMCP. It takes only JWTs that its issuer signed for it."""

import os
from urllib.parse import quote

import httpx
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.auth import RemoteAuthProvider
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.dependencies import get_access_token

ISSUER = "https://login.notes.test/"
BASE_URL = "https://mcp.notes.test"

verifier = JWTVerifier(
    jwks_uri=f"{ISSUER}.well-known/jwks.json", issuer=ISSUER, audience=f"{BASE_URL}/mcp", required_scopes=["notes:read"]
)
# The provider publishes the metadata that tells a client where to sign in. The verifier alone does not.
mcp = FastMCP("notes", auth=RemoteAuthProvider(verifier, authorization_servers=[ISSUER], base_url=BASE_URL))

# The API gets the server's own key. The caller's token was not issued for it.
api = httpx.AsyncClient(
    base_url="https://api.notes.test/v1",
    headers={"Authorization": f"Bearer {os.environ.get('NOTES_API_KEY')}"},
    follow_redirects=True,
)


@mcp.tool(annotations={"readOnlyHint": True})
async def get_note(id: str) -> dict:
    """Read a note."""
    response = await api.get(f"/notes/{quote(id, safe='')}", params={"owner": get_access_token().claims["sub"]})
    if not response.is_success:
        raise ToolError(f"The API answered {response.status_code}.")
    return response.json()


mcp.run(transport="http", port=3000, show_banner=False)  # the banner asks PyPI for the latest version
