"""The ways to reach the protocol: its own, and those of Google's and Amazon's clouds, chosen by the option `route`."""

import base64
import json
from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import quote

from luxe_core import ConfigError, Json, ProviderError, Request

_BEDROCK_STATUSES = {"throttlingException": 429, "validationException": 400}


def send(request: Request, headers: dict[str, str], body: Json, messages: list[bytes]) -> AsyncIterator[Json]:
    """Post a request by the service's route, and yield the reply's events. `body` is without the model."""
    model = request.model
    reader = None
    match request.options.get("route", "messages"):
        case "messages":
            path, body = "/messages", {"model": model.id, "stream": True, **body}
        case "vertex":
            path = f"/models/{quote(model.id, safe='@')}:streamRawPredict"
            body = {"anthropic_version": "vertex-2023-10-16", "stream": True, **body}
        case "bedrock":
            path = f"/model/{quote(model.id, safe=':')}/invoke-with-response-stream"
            body, reader = {"anthropic_version": "bedrock-2023-05-31", **body}, _read_amazons_stream
        case other:
            problem = f'options.route must be "messages", "vertex" or "bedrock", not "{other}"'
            raise ConfigError(f"In models.json, for {model.name}: {problem}.")
    return request.post(path, headers, body, "messages", messages, "message_stop", reader=reader)


async def _read_amazons_stream(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[Literal["data", "error"], bytes]]:
    """Bedrock wraps each event in base64, and that in a binary frame."""
    try:
        from botocore.eventstream import EventStreamBuffer, ParserError
    except ImportError:
        raise ConfigError("Bedrock needs Amazon's library. Install Luxe again with the extra `bedrock`.") from None

    frames = EventStreamBuffer()
    async for chunk in chunks:
        frames.add_data(chunk)
        try:
            whole_frames = list(frames)
        except ParserError as error:
            raise ProviderError(f"the reply was damaged ({error})", "garbled") from None
        for frame in whole_frames:
            if frame.headers.get(":message-type") == "event":
                yield "data", base64.b64decode(json.loads(frame.payload)["bytes"])
            else:
                yield "error", _as_usual_error(frame.headers, frame.payload)


def _as_usual_error(headers: Json, payload: bytes) -> bytes:
    kind = headers.get(":exception-type") or headers.get(":error-code", "")
    said = headers.get(":error-message") or payload.decode(errors="replace")
    return json.dumps({"error": {"code": _BEDROCK_STATUSES.get(kind, 500), "message": f"{kind}: {said}"}}).encode()
