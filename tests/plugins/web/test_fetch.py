import gzip
import itertools
import re
import socket
import ssl
import subprocess

import pytest

from luxe_core import Decision
from luxe_testkit import ScriptedUser, call
from luxe_web import addresses

PAGE = """<head><style>p {color: red}</style></head><nav>Menu</nav><header><h1>Tea &amp; cake</h1></header>
<script>track()</script><form><p>See <a href="../faq">the FAQ</a>.</form><img alt=Logo src="data:image/png;base64,AA">
<pre><code>if x:\n    y()</code></pre>"""


def test_a_page_comes_as_markdown_after_its_redirects(site, use_tool):
    site.page("/docs/a/b", gzip.compress(PAGE.encode()), content_encoding="gzip")
    result = use_tool("web_fetch", url=site.page("/old", status=301, location="docs/a/b"))
    assert result.text == f"# Tea & cake\n\nSee [the FAQ]({site.url}/docs/faq).\n\nLogo\n\n```\nif x:\n    y()\n```"


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/json", '{"a":  "<b>é</b>"}\n', '{"a":  "<b>é</b>"}\n'),
        ("text/plain; charset=ISO-8859-1", b"# caf\xe9 <b>_x_", "# café <b>_x_"),
        ("text/html", b'<meta charset="windows-1251"><p>\xe4\xe0', "да"),
    ],
)
def test_text_keeps_its_characters(site, use_tool, content_type, body, expected):
    assert use_tool("web_fetch", url=site.page("/", body, content_type=content_type)).text == expected


def test_a_long_page_comes_in_parts_from_one_download(site, model, run_turn):
    text = "".join(f"line {number}\n" for number in range(7000))
    url = site.page("/", text, content_type="text/plain")

    def go_on(request):
        more = re.search(r"offset=(\d+)", request.last)
        return call("web_fetch", url=url, offset=int(more[1])) if more else "Done."

    model.script(call("web_fetch", url=url), go_on, go_on, go_on)
    parts = [result.text.partition("\n[More follows")[0] for result in run_turn().results]
    assert (len(parts), "".join(parts), site.paths) == (3, text, ["/"])


@pytest.mark.parametrize("bomb", [False, True])
def test_an_endless_or_inflating_page_is_cut(site, use_tool, bomb):
    body = gzip.compress(b"a" * 30_000_000, 1) if bomb else itertools.repeat(b"a" * 65536)
    url = site.page("/", body, content_type="text/plain", content_encoding="gzip" * bomb)
    assert use_tool("web_fetch", url=url, offset=4_999_999).text == "a\n[Only the first 5 MB were downloaded.]"


def test_each_failure_says_what_happened(site, model, run_turn):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        cases = {
            f"{site.url}/missing": "HTTP 404.\nNothing here",
            site.page("/pdf", "%PDF-1.7", content_type="application/pdf"): "is not text",
            site.page("/loop", status=302, location="/loop"): "redirects more than",
            site.page("/out", status=302, location="file:///notes.txt"): "not an http or https URL",
            site.page("/bad", "plain", content_encoding="gzip"): "Cannot fetch",
            f"http://127.0.0.1:{unlistening.getsockname()[1]}": "ConnectError",
            "file:///notes.txt": "not an http or https URL",
            "http://localhost:99999": "not an http or https URL",
            "": "not an http or https URL",
        }
        model.script(*(call("web_fetch", url=url) for url in cases), "Done.")
        results = run_turn().results
    for result, expected in zip(results, cases.values(), strict=True):
        assert result.is_error and expected in result.text


def test_a_private_address_is_refused_also_after_a_redirect(workspace, site, posing_as, use_tool):
    inside = posing_as("private-network")
    secret = inside.page("/", "internal")
    for url in (secret, site.page("/", status=302, location=secret)):
        assert "private-network address" in use_tool("web_fetch", url=url).text
    workspace.project_config(web={"private_hosts": ["*"]})
    assert use_tool("web_fetch", url=secret).is_error and not inside.requests
    workspace.config(web={"private_hosts": ["127.0.0.*"]})
    assert use_tool("web_fetch", url=secret).text == "internal"


def test_a_public_page_cannot_redirect_to_this_machine(site, posing_as, use_tool):
    url = posing_as("public").page("/", status=302, location=site.page("/admin"))
    assert "may not lead to this machine" in use_tool("web_fetch", url=url).text
    assert not site.requests


@pytest.mark.parametrize(("decision", "expected"), [("deny", "a rule on secret"), ("ask", "needs approval")])
def test_a_redirect_is_judged(site, model, run_turn, rule, decision, expected):
    model.script(call("web_fetch", url=site.page("/", status=307, location="/secret")), "Done.")
    assert expected in run_turn(plugins=[rule("secret", decision)]).results[0].text
    assert site.paths == ["/"]


def test_an_approval_covers_a_redirect_under_the_same_rule(site, model, run_turn, rule):
    model.script(call("web_fetch", url=site.page("/", status=307, location=site.page("/new", "moved"))), "Done.")
    assert run_turn(plugins=[rule("Fetch", "ask")], user=ScriptedUser(Decision(True))).results[0].text == "moved"


def test_https_goes_to_the_judged_address_and_checks_the_name(serve, use_tool, tmp_path, monkeypatch):
    pem = tmp_path / "site.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site.test -keyout {pem} -out {pem}.crt"
    subprocess.run([*make.split(), "-addext", "subjectAltName=DNS:site.test"], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{pem}.crt", pem)
    site = serve(tls=tls)
    site.page("/", "secure")
    monkeypatch.setenv("SSL_CERT_FILE", f"{pem}.crt")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr(addresses, "_look_up", lambda host: ["127.0.0.1"])  # no resolver knows these names
    assert use_tool("web_fetch", url=f"https://site.test:{site.server_port}").text == "secure"
    assert site.requests[0].headers["host"] == f"site.test:{site.server_port}"
    assert "CERTIFICATE_VERIFY_FAILED" in use_tool("web_fetch", url=f"https://other.test:{site.server_port}").text


def test_the_users_proxy_carries_what_is_not_local(serve, site, use_tool, monkeypatch):
    proxy = serve()
    proxy.page("http://outside.test/", "proxied")
    monkeypatch.setenv("http_proxy", proxy.url)
    assert use_tool("web_fetch", url=site.page("/", "direct")).text == "direct"

    def unknown(host):
        raise addresses.UnknownHostError

    monkeypatch.setattr(addresses, "_look_up", unknown)
    assert use_tool("web_fetch", url="http://outside.test/").text == "proxied"


def test_ipv6_entries_in_no_proxy_do_not_stop_a_fetch(site, use_tool, monkeypatch):
    async def left_to_the_proxy_variables(reach, url):
        return None

    monkeypatch.setattr("luxe_web.download._targets", left_to_the_proxy_variables)
    monkeypatch.setenv("no_proxy", "127.0.0.1, fd07:b51a::/64, [::1]")
    assert use_tool("web_fetch", url=site.page("/", "Hello", content_type="text/plain")).text == "Hello"
