"""Company proxies and certificate authorities, on servers that these tests start."""

import asyncio
import os
import ssl

import pytest
import trustme
import truststore

from luxe_core import certificates
from luxe_testkit import Raw, ScriptedModel


@pytest.fixture(autouse=True)
def no_outer_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority, str(tmp_path / "ca.pem")


@pytest.fixture
def secure(authority, workspace, model):
    """The provider `secure`, whose certificate comes from an authority that nobody trusts yet."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority[0].issue_cert("127.0.0.1").configure_cert(context)
    with ScriptedModel(lambda request: "Hi.", tls=context) as server:
        workspace.models(providers={"secure": {"base_url": f"{server.url}/v1"}})
        yield server


@pytest.fixture
async def proxy(secure):
    """The address of a proxy that tunnels to `secure` alone, and the heads of the requests that it got."""
    heads = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", secure.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", heads
    server.close()


async def test_an_unknown_authority_is_refused_with_the_way_to_trust_it(secure, open_talk):
    assert "SSL_CERT_FILE" in (await (await open_talk("secure"))()).detail
    assert not secure.requests


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
async def test_an_authority_is_trusted_through_the_usual_variables(variable, secure, authority, open_talk, monkeypatch):
    monkeypatch.setenv(variable, authority[1])
    assert (await (await open_talk("secure"))()).text == "Hi."


async def test_a_damaged_tls_record_is_tried_again(secure, authority, open_talk, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority[1])
    secure.script(Raw(b": hello\n\n", damage=True))
    assert (await (await open_talk("secure"))()).text == "Hi."


def test_the_systems_store_is_used_unless_a_variable_names_another(authority, monkeypatch):
    assert isinstance(certificates(True), truststore.SSLContext)
    monkeypatch.setenv("SSL_CERT_FILE", authority[1])
    assert len(certificates(True).get_ca_certs()) == 1


async def test_a_missing_bundle_is_bad_configuration(secure, open_talk, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    end = await (await open_talk("secure"))()
    assert end.exit_code == 2
    assert f"SSL_CERT_FILE names {tmp_path}/missing.pem" in end.detail


async def test_requests_go_through_the_proxy_with_its_password(proxy, secure, authority, open_talk, monkeypatch):
    address, heads = proxy
    monkeypatch.setenv("SSL_CERT_FILE", authority[1])
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@{address}")
    assert (await (await open_talk("secure"))()).text == "Hi."
    assert heads[0].startswith(f"CONNECT 127.0.0.1:{secure.port} ")
    assert "Basic bWU6cHc=" in heads[0]


async def test_no_proxy_and_plain_loopback_go_direct(proxy, authority, open_talk, model, monkeypatch):
    address, heads = proxy
    monkeypatch.setenv("SSL_CERT_FILE", authority[1])
    monkeypatch.setenv("ALL_PROXY", f"http://{address}")
    model.script("Hi.")
    assert (await (await open_talk("chat"))()).text == "Hi."
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert (await (await open_talk("secure"))()).text == "Hi."
    assert heads == []
