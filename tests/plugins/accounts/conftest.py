import sys

import pytest

_outside = None


def _refuse_outside(event, arguments):
    """The clouds' libraries fall back on metadata addresses. Here nothing but loopback can even be looked up."""
    if _outside is not None and event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            _outside.append(host)
            raise OSError(f"this test may not reach {host}")


sys.addaudithook(_refuse_outside)


@pytest.fixture(autouse=True)
def only_loopback(workspace, monkeypatch):
    global _outside
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    monkeypatch.setenv("no_proxy", "*")
    _outside = []
    yield
    tried, _outside = _outside, None
    assert not tried
