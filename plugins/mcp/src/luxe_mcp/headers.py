"""Headers that a command works out at each connection, as Claude Code's `headersHelper` does."""

import asyncio

from attrs import evolve

from luxe_core import App, ConfigError, one_line, parse_json, structure

from .config import Server

_TIMEOUT_SECS = 10
_STDERR_BYTES = 2000


async def with_helpers_headers(app: App, name: str, server: Server) -> Server:
    """The server with what its helper prints among its `headers`. Those values are masked from now on."""
    if not (server.url and server.headersHelper):
        return server
    env = {"CLAUDE_CODE_MCP_SERVER_NAME": name, "CLAUDE_CODE_MCP_SERVER_URL": server.url}
    process = app.runner.start(
        ["sh", "-c", server.headersHelper],
        env=env | {"CLAUDE_PROJECT_DIR": str(app.workspace)},
        limit=_STDERR_BYTES,
        confined=server.sandbox,
        talk=True,  # its output as it is: the usual one has secrets masked
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SECS):
            stdout, stdin = await process.streams()
            stdin.close()
            printed = await stdout.read()
            await process.wait()
    except TimeoutError:
        raise ConfigError(f"its headersHelper did not end within {_TIMEOUT_SECS} s") from None
    finally:
        await process.kill()
    if process.code:
        raise ConfigError(f"its headersHelper exited with code {process.code}: {one_line(process.take_output(), 300)}")
    try:
        headers = structure(parse_json(printed.decode()), dict[str, str])
    except ValueError:
        raise ConfigError("its headersHelper must print a JSON object of strings") from None
    app.secrets.add(*Server(headers=headers).secrets())
    given = {header.lower() for header in headers}
    kept = {header: value for header, value in server.headers.items() if header.lower() not in given}
    return evolve(server, headers=kept | headers)
