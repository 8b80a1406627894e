"""The mended client of the shop's API, for Python 3.11 or later. Both Python servers use it."""

import asyncio
import contextlib
import email.utils
import itertools
import os
import random
import time

import httpx

client = httpx.AsyncClient(
    base_url="https://api.shop.test/v1",
    headers={"Authorization": f"Bearer {os.environ['SHOP_API_KEY']}"},
    timeout=None,  # send() sets one for the whole attempt
    follow_redirects=True,  # httpx drops Authorization on the way to another host
)


class ApiError(Exception):
    """A failure, with a code for programs and a sentence for the model."""

    def __init__(self, code: str, message: str, *, transient=False, in_doubt=False, wait=0.0):
        super().__init__(f"{code}: {message}" + (f" Retry in {wait:.0f} s." if wait else ""))
        self.transient = transient  # another attempt may succeed
        self.in_doubt = in_doubt  # the API may have acted on the request
        self.wait = wait


def retry_after(response: httpx.Response) -> float:
    """The seconds that Retry-After asks for, or 0 if it is absent or makes no sense."""
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    try:
        # An HTTP date is in UTC even if it names no zone, and parsedate_tz reads it so.
        date = email.utils.parsedate_tz(value)
        return max(0, email.utils.mktime_tz(date) - time.time()) if date else 0
    except (ValueError, OverflowError):
        return 0


def status_error(response: httpx.Response) -> ApiError:
    """Says what a status means. It quotes little of the body, and nothing of the request."""
    status = response.status_code
    code, advice = {
        401: ("AUTH_FAILURE", "Check the API key."),
        402: ("QUOTA_EXHAUSTED", "The account is out of credit."),
        403: ("AUTH_FAILURE", "The API key lacks permission."),
        404: ("NOT_FOUND", "Check the id."),
        413: ("PAYLOAD_TOO_LARGE", "Send less."),
        415: ("UNSUPPORTED_MEDIA", "Send another format."),
        429: ("RATE_LIMITED", "There were too many requests."),
        504: ("UPSTREAM_TIMEOUT", "It timed out."),
    }.get(status, ("UPSTREAM_ERROR", "It is failing.") if status >= 500 else ("BAD_REQUEST", "Check the arguments."))
    return ApiError(
        code,
        f"The API answered {status}. {advice} It said: {response.text[:300]}",
        transient=status in (408, 429) or status >= 500,
        in_doubt=status >= 500,
        wait=retry_after(response),
    )


def checked_body(response: httpx.Response) -> str:
    """The body of a success. A gateway's HTML page can come with status 200 too."""
    if not response.is_success:
        raise status_error(response)
    if response.status_code == 204:
        return "Done."
    try:
        response.json()
    except ValueError:
        raise ApiError("BAD_REPLY", "The API's reply is not JSON.", in_doubt=True) from None
    if len(response.text) > 90_000:  # clients refuse a result of over 25,000 tokens
        return f"{response.text[:90_000]}\n[Cut from {len(response.text)} characters. Ask for less.]"
    return response.text


async def send(method: str, path: str, body: dict | None) -> str:
    """Makes one attempt, and tells a request that never left from one that got no reply."""
    try:
        async with asyncio.timeout(10):
            response = await client.request(method, path, json=body)
    except httpx.ConnectError:
        raise ApiError("NETWORK_UNREACHABLE", "No connection to the API. Nothing was sent.", transient=True) from None
    except TimeoutError:
        raise ApiError("UPSTREAM_TIMEOUT", "The API did not answer in time.", transient=True, in_doubt=True) from None
    except httpx.RequestError:
        raise ApiError("CONNECTION_LOST", "The connection to the API broke.", transient=True, in_doubt=True) from None
    return checked_body(response)


async def request(method: str, path: str, body: dict | None = None) -> str:
    """Retries what is safe to retry, at most 4 attempts, and begins none after 30 s."""
    deadline = time.monotonic() + 30
    for attempt in itertools.count():
        try:
            return await send(method, path, body)
        except ApiError as error:
            if error.in_doubt and method != "GET":
                raise ApiError("OUTCOME_UNKNOWN", f"The write may have happened: check first. {error}") from None
            wait = max(error.wait, 0.5 * 2**attempt * random.uniform(0.5, 1.5))
            if not error.transient or attempt == 3 or time.monotonic() + wait > deadline:
                raise
        await asyncio.sleep(wait)  # a cancelled call ends here


@contextlib.asynccontextmanager
async def heartbeat(ctx):
    """Sends progress while its block runs. report_progress does nothing for a call without a token."""

    async def beat():
        for count in itertools.count(1):
            await asyncio.sleep(3)
            await ctx.report_progress(count)

    task = asyncio.create_task(beat())
    try:
        yield
    finally:
        task.cancel()
