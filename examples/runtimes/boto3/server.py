"""An MCP server on boto3 with its default settings, under which a message whose reply is lost is sent again."""
import boto3
from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

QUEUE = "https://sqs.eu-west-1.amazonaws.com/123456789012/reminders"
server = FastMCP("reminders")
s3, sqs = boto3.client("s3"), boto3.client("sqs")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def list_attachments(prefix: str) -> list[str]:
    """Lists the stored files whose names start with a prefix."""
    listing = s3.list_objects_v2(Bucket="reminders", Prefix=prefix)
    return [item["Key"] for item in listing.get("Contents", [])]


@server.tool()
def send_reminder(text: str) -> str:
    """Queues a reminder."""
    return "Queued as " + sqs.send_message(QueueUrl=QUEUE, MessageBody=text).get("MessageId", "a new message")


server.run()
