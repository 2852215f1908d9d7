import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from socialsig.reasoning.mcp_server import server_of
from socialsig.reasoning.tools import Toolbox
from tests.reasoning.calls import four_calls
from tests.reasoning.scripted import london


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.models
def test_the_command_serves_a_study_and_changes_nothing_in_it(tmp_path):
    out = four_calls(tmp_path / "out")
    other = four_calls(tmp_path / "other") / "call0"
    (out / "call1" / "summary.csv").write_text("out of date")  # Other commands would write this again.
    before = state_of(out)
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "socialsig", "mcp", str(out)], env=dict(os.environ)
    )
    calls = [
        ("list_recordings", {}, "4 recordings"),
        ("read_script", {"recording": "call3", "start": "0:09"}, "Never mind"),
        ("search", {"text": "complain to the boss"}, "call2 [0:03.3]"),
        ("query", {"kind": "answer"}, "1 of 4 recordings"),
        ("compare", {"measure": "words", "by": ["recording"]}, "call1 "),
    ]

    async def session():
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == [name for name, _, _ in calls]
            assert all(tool.annotations.read_only_hint and not tool.annotations.open_world_hint for tool in tools)
            for name, arguments, told in calls:
                result = await client.call_tool(name, arguments)
                assert not result.is_error and told in result.content[0].text
            for path in (str(other), "../other/call0"):
                result = await client.call_tool("read_script", {"recording": path})
                assert result.is_error and "There is no recording" in result.content[0].text

    anyio.run(session)
    assert state_of(out) == before


def test_the_server_traces_nothing():
    assert server_of(Toolbox(london())).middleware == []
