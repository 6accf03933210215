"""Signing in through the real command, with a stand-in for the sign-in service on loopback."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlsplit

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from luxe_testkit import Failure, call

KEY = rsa.generate_private_key(65537, 2048)


class SignInService:
    def __init__(self, server):
        self.url, self.asked, self.issued, self.revoked = server.url, {}, 0, []
        self.lifetime, self.claims = 3600, {}
        names = ("authorization_endpoint", "token_endpoint", "revocation_endpoint", "jwks_uri")
        public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        server.routes |= {
            "/.well-known/openid-configuration": {"issuer": self.url} | {name: f"{self.url}/{name}" for name in names},
            "/jwks_uri": {"keys": [public | {"kid": "k"}]},
            "/token_endpoint": self.token,
            "/revocation_endpoint": lambda request: self.revoked.append(request.raw.decode()) or {},
            "/v1/models": {
                "models": [{"slug": "gpt-6-sol", "visibility": "list"}, {"slug": "x", "visibility": "hide"}]
            },
        }

    def token(self, request):
        form = dict(parse_qsl(request.raw.decode()))
        if form["grant_type"] == "refresh_token":
            is_right = form["refresh_token"] == f"refresh-{self.issued}"
        else:
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            is_right = challenge.rstrip("=") == self.asked["code_challenge"]
        if not is_right or form["client_id"] != "issued":
            return Failure(400, "invalid_grant")
        self.issued += 1
        claims = {"iss": self.url, "aud": "issued", "sub": "1", "email": "me@example.invalid", "exp": time.time() + 60}
        return {
            "id_token": jwt.encode({**claims, "nonce": self.asked["nonce"], **self.claims}, KEY, "RS256", {"kid": "k"}),
            "access_token": f"access-{self.issued}",
            "refresh_token": f"refresh-{self.issued}",
            "expires_in": self.lifetime,
            "scope": self.asked["scope"],
        }


@pytest.fixture
def service(workspace, model):
    options = {"issuer": model.url}
    workspace.models(providers={"chatgpt": {"base_url": f"{model.url}/v1", "options": options}})
    return SignInService(model)


@pytest.fixture
def log_in(service, luxe):
    """Run `luxe login`, and play the browser."""

    def log_in():
        process = luxe.start("login")
        address = next(line for line in process.stdout if line.startswith("http"))
        service.asked = asked = dict(parse_qsl(urlsplit(address.strip()).query))
        with httpx.Client(trust_env=False, verify=False) as browser:
            assert browser.get(asked["redirect_uri"], params={"code": "x", "state": "other"}).status_code == 404
            browser.get(asked["redirect_uri"], params={"code": "c", "state": asked["state"], "client_id": "issued"})
        return process.wait(), process.stdout.read() + process.stderr.read()

    return log_in


def test_a_plan_is_used_from_sign_in_to_sign_out(workspace, model, service, log_in, luxe, run_turn):
    assert "luxe login" in run_turn(model="chatgpt/gpt-6-sol").end.detail
    service.lifetime = 10  # so the first request finds it due
    code, said = log_in()
    assert (code, "Signed in as me@example.invalid" in said) == (0, True)
    first = service.asked
    assert (first["client_id"], first["agent_name_hint"]) == ("dynamic_agent_client", "Luxe")
    stored = workspace.home / ".local/state/luxe/credentials/chatgpt.json"
    assert stored.stat().st_mode & 0o077 == 0

    service.lifetime = 3600
    model.script(call("bash", command="echo access-2"), Failure(401, "expired"), "Done.")
    turn = run_turn(model="chatgpt/gpt-6-sol")
    assert (turn.end.text, "access-2" in turn.results[0].text) == ("Done.", False)
    assert [request.headers["authorization"][7:] for request in model.requests] == ["access-2", "access-2", "access-3"]
    body = model.requests[-1].body
    assert ("max_output_tokens" in body, [tool["type"] for tool in body["tools"]]) == (False, ["namespace"])
    assert [item["namespace"] for item in body["input"] if item["type"] == "function_call"] == ["luxe"]
    assert [entry["name"] for entry in json.loads(luxe("models", "--json", "chatgpt").stdout)] == ["chatgpt/gpt-6-sol"]

    assert luxe("logout").stdout == "Signed out.\n"
    assert ("token=refresh-3" in service.revoked[0], stored.exists()) == (True, False)
    assert log_in()[0] == 0
    assert (service.asked["client_id"], service.asked["ext_agent_host_id"]) == ("issued", first["ext_agent_host_id"])

    service.issued += 1  # the refresh token no longer works
    model.script(Failure(401, "expired"))
    assert "Your sign-in has ended" in run_turn(model="chatgpt/gpt-6-sol").end.detail


@pytest.mark.parametrize("claims", [{"nonce": "other"}, {"aud": "other"}])
def test_an_answer_for_another_sign_in_is_not_kept(workspace, service, log_in, claims):
    service.claims = claims
    code, said = log_in()
    assert (code, "could not be verified" in said) == (1, True)
    assert not (workspace.home / ".local/state/luxe/credentials/chatgpt.json").exists()
