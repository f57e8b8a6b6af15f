"""A server made with the official SDK. It serves stdio or, given a port, streamable HTTP on the loopback."""

import os
import sys

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("official")


@server.tool(name="math.divide", annotations=ToolAnnotations(read_only_hint=True))
def divide(dividend: int, divisor: int) -> int:
    """Divides two integers."""
    if divisor == 0:
        raise ToolError("choose another divisor")
    return dividend // divisor


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
def variables() -> str:
    return " ".join(os.environ)


@server.tool()
def crash() -> None:
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
