import shutil
import socketserver
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
import trustme

from matchrun.matchers.whylog.connection import Address, proxy_for
from tests.support.commands import everything_written
from tests.support.service import FakeService
from tests.support.staging import Staging


def test_tls_is_verified_and_a_ca_file_is_honoured(matchrun):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    with FakeService(tls) as service:
        staging = Staging(matchrun, service)
        refused = staging.run()
        assert (refused.code, refused.err, service.calls) == (3, "", [])
        assert "certificate of 127.0.0.1 is not trusted" in refused.out
        assert staging.run("--ca-file", "ca.pem").code == 0
        assert staging.run("--ca-file", "cases/golden.json").code == 2


def test_the_proxy_variable_is_honoured(staging, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", staging.service.url.replace("http://", "proxy:s3cr3t@"))
    result = staging.run("--url", "http://whylog.invalid", "--fail-on-failure")
    assert result.code == 0
    assert staging.service.calls[0].headers["Host"] == "whylog.invalid"
    assert "Proxy-Authorization" in staging.service.calls[0].headers
    assert "s3cr3t" not in everything_written(result)


def test_loopback_goes_through_no_proxy_and_keeps_no_cookie(staging, monkeypatch):
    def set_cookie(call, _):
        response = staging.service.answer(call)
        response.set_cookie("sticky", "1")
        return response

    staging.service.fault = set_cookie
    with FakeService() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert staging.run("--url", staging.service.url.replace("127.0.0.1", "localhost")).code == 0
    assert proxy.calls == []
    assert not any("Cookie" in call.headers for call in staging.service.calls)


def test_a_proxy_sees_neither_the_token_nor_a_header_of_an_https_request(staging, monkeypatch):
    seen = []

    class Proxy(socketserver.StreamRequestHandler):
        def handle(self):
            seen.extend(iter(self.rfile.readline, b"\r\n"))
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("MATCHRUN_TOKEN", "s3cr3t-token")
        result = staging.run("--url", "https://whylog.invalid", "--header", "X-Key: s3cr3t-key")
    assert (result.code, seen[0]) == (3, b"CONNECT whylog.invalid:443 HTTP/1.1\r\n")
    assert b"s3cr3t" not in b"".join(seen)


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_exempt"),
    [
        ("10.0.0.0/8", "http://10.1.2.3", True),
        ("10.0.0.0/8", "http://11.1.2.3", False),
        ("a, *.corp", "http://whylog.corp", True),
        (".corp", "https://a.b.CORP", True),
        ("*.corp", "http://whylogcorp", False),
        ("host:80", "http://host", True),
        ("host:80", "https://host", False),
        ("2001:db8::1", "http://[2001:db8:0::1]:8000", True),
        ("[2001:db8::1]", "http://[2001:db8::1]", True),
        ("[2001:db8::1]:80", "http://[2001:db8::1]", True),
        ("2001:db8::/32", "http://[2001:db9::1]", False),
        ("*", "http://host", True),
        ("", "http://[::1]", True),
        ("", "http://host", False),
    ],
)
def test_the_forms_of_no_proxy_under_all_proxy(monkeypatch, no_proxy, url, is_exempt):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(Address.parse(url)) == (None if is_exempt else "http://127.0.0.1:3128")


def test_a_socks_proxy_is_refused_and_not_passed_by(staging, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:1080")
    assert "all_proxy: the URL must start with http" in staging.run("--url", "http://h.invalid").err


@pytest.mark.skipif(not shutil.which("openssl"), reason="no openssl on PATH")
def test_an_authority_from_plain_openssl_is_trusted(matchrun):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    Path("names").write_text("subjectAltName=IP:127.0.0.1")
    for line in (
        f"req -x509 {key} -keyout ca.key -out ca.pem -subj /CN=authority",
        f"req {key} -keyout own.key -out own.csr -subj /CN=service",
        "x509 -req -in own.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out own.pem",
    ):
        subprocess.run(["openssl", *line.split()], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "own.key")
    trustme.CA().cert_pem.write_to_path("other.pem")
    with FakeService(tls) as service:
        staging = Staging(matchrun, service)
        assert staging.run("--ca-file", "ca.pem").code == 0
        refused = staging.run("--ca-file", "other.pem").out
    assert ("is not trusted" in refused, "--ca-file" in refused) == (True, False)
