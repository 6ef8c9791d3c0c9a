import base64
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web

from matchrun.batch import workers
from tests.support.builders import commit, sha
from tests.support.commands import everything_written
from tests.support.service import error

SECRET = 's3cr3t/"quoted"+Zx9'
OUTPUTS = ("--html", "o/h", "--junit", "o/j", "--markdown", "o/m", "--fixture", "o/f")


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


def test_a_secret_echoed_as_a_number_is_redacted(staging):
    staging.service.commits["a"] = [commit("a", key=884422119955)]
    assert "884422119955" not in everything_written(staging.run("--header", "X-Key: 884422119955"))


@pytest.mark.parametrize(
    "answer",
    [
        lambda login: error(302, headers={"Location": login}),
        lambda login: error(302, headers={"Location": f"https://sso.invalid{login}"}),
        lambda login: error(401, f"sign in at {login}"),
        lambda login: error(401, f"sign in at {quote(login, safe='')}"),
        lambda login: web.Response(status=401, text=f"<p>{base64.b64encode(login.encode())}"),
    ],
)
def test_a_key_in_the_query_is_not_repeated_in_any_encoding(staging, answer):
    url = f"{staging.service.url}/?code=aaaaaaaa%2Bbb%3D"
    staging.service.fault = lambda *_: answer(f"/login?next={quote(url, safe='')}")
    result = staging.run("--url", url, "--verbose", *OUTPUTS)
    assert result.code == 3
    assert not re.search("aaaaaaaa|YWFhYWFh|FhYWFhYW|hYWFhYWF", everything_written(result))


@pytest.mark.parametrize("echo", ["{}가", "토큰{}", "x{}x", "\\n{}_"])
def test_a_short_token_is_redacted_whatever_stands_beside_it(staging, monkeypatch, echo):
    monkeypatch.setenv("MATCHRUN_TOKEN", "hunter2")
    staging.service.commits["a"] = [commit("a", commit_message=echo.format("hunter2"))]
    staging.service.fault = lambda call, _: (
        "'b'" in str(call.body) and error(400, echo.format("hunter2"))
    )
    assert "hunter2" not in everything_written(staging.run(*OUTPUTS))


@pytest.mark.parametrize("url", ["http://u:s3cr3t@127.0.0.1", "http://127.0.0.1/?key=s3cr3t"])
@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "history {}",
        "history --case {}",
        "history --results {}",
        "accept {}",
        "diff {} {}",
        "evaluate --response {}",
        "cases check --cases {}",
        "cases {}",
        "run --sample --top-k {}",
        "run --sample --tag {}",
        "run --sample --label {} --meta url={}",
        "run --sample --no-such-flag {}",
    ],
)
def test_a_url_in_the_wrong_place_is_not_quoted_with_its_secret(staging, matchrun, line, url):
    staging.run()
    assert "s3cr3t" not in everything_written(matchrun(*line.replace("{}", url).split()))
