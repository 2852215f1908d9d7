"""Serves the toolbox by the Model Context Protocol, on standard input and output."""

import logging
import os
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from socialsig._version import __version__
from socialsig.errors import SocialsigError
from socialsig.reasoning.tools import INSTRUCTIONS, Toolbox

log = logging.getLogger(__name__)

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


def server_of(toolbox: Toolbox) -> Server[Any]:
    one_at_a_time = anyio.CapacityLimiter(1)

    def offered() -> list[types.Tool]:
        return [
            types.Tool(
                name=each.name, description=each.description, input_schema=each.parameters, annotations=_READ_ONLY
            )
            for each in toolbox.tools
        ]

    def answered(request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = toolbox.call(request.name, request.arguments or {}).text, False
        except SocialsigError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def list_tools(_context: object, _request: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await anyio.to_thread.run_sync(offered, limiter=one_at_a_time))

    async def call_tool(_context: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(answered, request, limiter=one_at_a_time)

    server: Server[Any] = Server(
        "socialsig", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.middleware.clear()  # By default it holds the SDK's tracing with OpenTelemetry.
    return server


def serve(source: str | os.PathLike[str]) -> None:
    """Serve a result, or a folder of results, until the client closes standard input."""
    toolbox = Toolbox(source)
    log.info("Serving %s, read-only. The assistant that connects sees the text.", source)

    async def run() -> None:
        server = server_of(toolbox)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    anyio.run(run)
