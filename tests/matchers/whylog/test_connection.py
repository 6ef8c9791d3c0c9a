import base64
import ssl
from pathlib import Path
from urllib.parse import quote

import pytest
import trustme
from aiohttp import web

from matchrun.batch import workers
from tests.support.builders import commit, sha
from tests.support.service import FakeService, error
from tests.support.staging import Staging

SECRET = 's3cr3t/"quoted"+Zx9'
OUTPUTS = ("--html", "o/h", "--junit", "o/j", "--markdown", "o/m", "--fixture", "o/f")


def everything_written(*results):
    files = [path.read_text("utf-8") for path in Path().rglob("*") if path.is_file()]
    return "".join(files + [result.out + result.err for result in results])


@pytest.fixture(params=["token", "header", "password", "query"])
def secret_flags(request, service, monkeypatch):
    encoded = quote(SECRET, safe="")
    if request.param == "token":
        monkeypatch.setenv("MATCHRUN_TOKEN", f"{SECRET}\n")
    return {
        "token": (),
        "header": ("--header", f"X-Key: {SECRET}"),
        "password": ("--url", service.url.replace("//", f"//deploy:{encoded}@")),
        "query": ("--url", f"{service.url}?key={encoded}"),
    }[request.param]


def test_a_secret_is_sent_but_shown_nowhere_even_when_echoed(staging, secret_flags):
    basic = base64.b64encode(f"deploy:{SECRET}".encode()).decode()

    def sent(call):
        return " ".join(
            [call.headers.get(h, "") for h in ("Authorization", "X-Key")] + [*call.query.values()]
        ).strip()

    echoes = [
        lambda text: error(401, text),
        lambda text: error(500, "x" * 345 + text),
        lambda text: error(422, result={"headers": [text]}),
        lambda text: web.Response(text=f"<p>{quote(text)}</p>"),
        lambda text: web.json_response({"isSuccess": False, "message": text}),
        lambda text: error(302, headers={"Location": f"/login?from={quote(text, safe='')}"}),
        lambda text: web.json_response(
            {
                "applications": [
                    {
                        "application_title": t,
                        "recommended_commits": [commit(t, commit_message=text)],
                    }
                    for t in "abc"
                ],
                text: [text],
            }
        ),
    ]
    for echo in echoes:
        staging.service.fault = lambda call, _, echo=echo: call.is_match and echo(sent(call))
        result = staging.run(*secret_flags, *OUTPUTS, "--retries", 1)
        written = everything_written(result)
        assert "s3cr" not in written
        assert basic[:12] not in written
    assert result.code == 0
    assert "[redacted]" in Path("o/f").read_text("utf-8")
    assert sent(staging.service.calls[-1]) in (f"Bearer {SECRET}", SECRET, f"Basic {basic}")


def test_a_crash_is_no_verdict_and_its_traceback_holds_no_secret(staging, capsys, monkeypatch):
    from matchrun.cli.main import invoke

    def crash(*_):
        raise RuntimeError(f"boom {SECRET}")

    monkeypatch.setattr(workers, "query_of", crash)
    monkeypatch.setenv("MATCHRUN_TOKEN", SECRET)
    assert invoke([str(argument) for argument in staging.arguments()]) == 3
    assert "boom [redacted]" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        ["--header", "Bearer s3cr3t"],
        ["--header", "Authorization:", "Bearer", "s3cr3t"],
        ["--header", "X-Key: s3cr3t\r\nHost: other"],
        ["--header", "s3cr3t value: x"],
        ["--target", "http://deploy:s3cr3t@127.0.0.1"],
        ["--url", "deploy:s3cr3t@127.0.0.1"],
        ["--url", "http://deploy:s3cr3t/x@127.0.0.1"],
        ["--url", "http://127.0.0.1:1/s3cr3t@127.0.0.1"],
        ["--url", "http://127.0.0.1:1?s3cr3t@127.0.0.1"],
    ],
)
def test_a_mistyped_secret_is_refused_without_being_quoted(staging, flags):
    result = staging.run(*flags)
    assert (result.code, staging.service.calls) == (2, [])
    assert "s3cr3t" not in everything_written(result)


@pytest.mark.parametrize("value", ["a", "1", "90", "application", sha("a")])
def test_a_header_value_that_the_answer_happens_to_hold_changes_no_verdict(
    staging, matchrun, value
):
    staging.service.commits["a"] = [commit("a", "90")]
    snapshot = staging.run("--header", f"X-Release: {value}", "--json").json["snapshot"]
    assert matchrun("evaluate", "--response", snapshot, "--fail-on-failure").code == 0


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


def test_a_secret_echoed_as_a_number_is_redacted(staging):
    staging.service.commits["a"] = [commit("a", key=884422119955)]
    assert "884422119955" not in everything_written(staging.run("--header", "X-Key: 884422119955"))
