"""Drives our server with the official client. Arguments: the client's mode, then the server's command."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def main(mode: str, command: str, *arguments: str) -> None:
    server = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    async with Client(server, mode=mode) as client:

        async def call(tool: str, fails: bool = False, **arguments: str) -> str:
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails and isinstance(result.content[0], TextContent), result
            return result.content[0].text

        tools = (await client.list_tools()).tools
        read_only = [tool.name for tool in tools if tool.annotations and tool.annotations.read_only_hint]
        assert len(tools) == 5 and read_only == ["read_file", "search", "list_files"], tools

        await call("run_bash", command="printf '완제품 old\\r\\n' > label")
        assert await call("read_file", path="label") == "1\t완제품 old\n"
        await call("str_replace_editor", path="label", old_str="old", new_str="new")
        assert await call("search", pattern="new") == "label:1:완제품 new"
        assert await call("list_files") == "label"
        assert "outside the root" in await call("read_file", fails=True, path="../label")
        assert "required" in await call("read_file", fails=True)


asyncio.run(main(*sys.argv[1:]))
