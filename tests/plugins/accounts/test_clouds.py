"""The makers' real libraries, with made-up credentials, against servers on loopback."""

import hashlib
import hmac
import json
import os
import sys
import time
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from luxe_core import App, Spent
from luxe_testkit import Failure, Reply, ToolCall

CLAUDE = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
LOOK = Reply("Looking.", [ToolCall("bash", {"command": "true"})], reasoning="Hm.")


@pytest.fixture
def aws(workspace, model, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", model.url)

    def write_profile(key):
        (workspace.home / ".aws").mkdir(exist_ok=True)
        profile = f"[default]\naws_access_key_id={key}\naws_secret_access_key=made-up-secret\n"
        (workspace.home / ".aws/credentials").write_text(profile)

    return write_profile


def signature_of(request):
    """Signature Version 4, worked out from what arrived, as the service does."""
    fields = dict(part.strip(",").split("=") for part in request.headers["authorization"].split()[1:])
    scope = fields["Credential"].partition("/")[2]
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in fields["SignedHeaders"].split(";"))
    lines = ["POST", quote(request.path), "", headers, fields["SignedHeaders"], hashlib.sha256(request.raw).hexdigest()]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = b"AWS4made-up-secret"
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_bedrock_requests_are_signed_and_its_binary_stream_is_read(aws, model, run_turn):
    aws("AKIAMADEUP")
    model.script(LOOK, "Done.")
    turn = run_turn(model=CLAUDE)
    assert turn.end.text == "Done."
    request = model.requests[1]
    assert request.path == f"/model/{CLAUDE.partition('/')[2]}/invoke-with-response-stream"
    assert "/eu-west-1/bedrock/aws4_request" in request.headers["authorization"]
    assert request.headers["authorization"].endswith(f"Signature={signature_of(request)}")
    assert request.body["anthropic_version"] == "bedrock-2023-05-31"
    assert not {"stream", "model"} & request.body.keys()
    assert b'"signature"' in request.raw
    assert turn.of(Spent)[0].cost > 0


def test_bedrock_reads_its_credentials_again_once_they_expire(aws, model, run_turn):
    aws("AKIAOLD")
    model.script(lambda request: aws("AKIANEW") or Failure(403, "The security token included is expired"), "Done.")
    assert run_turn(model=CLAUDE).end.text == "Done."
    assert "AKIANEW" in model.requests[1].headers["authorization"]


def test_bedrock_takes_an_api_key(aws, model, run_turn, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up-token")
    model.script("Hi.")
    assert run_turn(model=CLAUDE).end.text == "Hi."
    assert model.requests[0].headers["authorization"] == "Bearer made-up-token"


def test_bedrock_without_credentials_says_how_to_get_them(aws, run_turn):
    end = run_turn(model=CLAUDE).end
    assert (end.exit_code, "aws sso login" in end.detail) == (2, True)


def test_a_missing_library_names_its_extra(aws, run_turn, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    assert "the extra `bedrock`" in run_turn(model=CLAUDE).end.detail


@pytest.mark.parametrize(
    ("name", "variable"), [(CLAUDE, "AWS_REGION"), ("vertex/gemini-3.5-flash", "GOOGLE_CLOUD_PROJECT")]
)
def test_a_cloud_without_an_address_names_the_variable(name, variable, run_turn):
    assert f"set {variable}" in run_turn(model=name).end.detail


@pytest.mark.parametrize(
    ("location", "host"), [("", "aiplatform"), ("eu", "aiplatform.eu.rep"), ("us-east5", "us-east5-aiplatform")]
)
async def test_vertex_has_a_host_for_each_kind_of_location(location, host, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    monkeypatch.setenv("CLOUD_ML_REGION", location)
    async with App() as app:  # contacts nothing
        url = app.models.endpoints["vertex-anthropic"].base_url
    assert url == f"https://{host}.googleapis.com/v1/projects/p/locations/{location or 'global'}/publishers/anthropic"


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("vertex-anthropic/claude-opus-4-5@20251101", "/models/claude-opus-4-5@20251101:streamRawPredict"),
        ("vertex/gemini-3.5-flash", "/models/gemini-3.5-flash:streamGenerateContent"),
    ],
)
def test_vertex_trades_a_service_account_for_a_token_and_renews_it(name, path, workspace, model, run_turn, monkeypatch):
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048).private_bytes(*pem).decode()
    account = {"type": "service_account", "project_id": "p", "client_email": "a@p.invalid", "private_key": key}
    (workspace.home / "key.json").write_text(json.dumps({**account, "token_uri": f"{model.url}/token"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(workspace.home / "key.json"))
    tokens = iter(["token-one", "token-two"])
    model.routes["/token"] = lambda request: {"access_token": next(tokens), "expires_in": 3600}
    workspace.models(providers={name.partition("/")[0]: {"base_url": f"{model.url}/v1"}})
    model.script(LOOK, Failure(401, "Request had invalid authentication credentials."), "Done.")
    turn = run_turn(model=name)
    assert turn.end.text == "Done."
    assert [request.headers["authorization"][7:] for request in model.requests] == [
        "token-one",
        "token-one",
        "token-two",
    ]
    assert model.requests[0].path == f"/v1{path}"
    assert turn.of(Spent)[0].cost > 0


def test_azure_gets_an_entra_token_from_the_az_command(workspace, model, run_turn, monkeypatch):
    token = {"accessToken": "entra-token", "expires_on": int(time.time()) + 3600}
    command = workspace.home / "az"
    command.write_text(f"#!/bin/sh\necho \"$@\" >> {workspace.home}/asked\necho '{json.dumps(token)}'\n")
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{workspace.home}:{os.environ['PATH']}")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", model.url)
    workspace.models(providers={"azure": {"auth": "entra"}})
    model.script(LOOK, "Done.")
    assert run_turn(model="azure/mine").end.text == "Done."
    assert [(it.headers["authorization"], "api-key" in it.headers) for it in model.requests] == [
        ("Bearer entra-token", False)
    ] * 2
    (asked,) = (workspace.home / "asked").read_text().splitlines()
    assert "https://cognitiveservices.azure.com" in asked
