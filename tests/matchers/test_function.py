"""Python matchers that leak, hang, print, wander off or die, from the command and the library."""

import asyncio
import os
import signal
import sqlite3
import threading
import time
from pathlib import Path
from textwrap import dedent

import pytest

from matchrun import Case, Recommendation, run, run_sync
from matchrun.matchers import child
from tests.support.builders import case, read, sha, write
from tests.support.commands import everything_written, finish, wait_until

CASES = [Case(**case(name)) for name in "abc"]
SECRET = "s3cr3t-0123456789"
PRELUDE = f"""\
import asyncio, atexit, os, re, sqlite3, subprocess, sys, threading, time
from matchrun import Recommendation
def right(query, **more):
    return [Recommendation({ {name: sha(name) for name in "abc"} }[query.title], 90, **more)]
"""


@pytest.fixture
def mine(matchrun, monkeypatch):
    """Writes the matcher, whose own lines start at 5, and gives the command that runs it."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write("cases/golden.json", [case(name) for name in "abc"])

    def mine(source):
        Path("mine.py").write_text(PRELUDE + dedent(source).strip())
        return "run", "--matcher", "mine:match", "--fail-on-failure", "--backoff", 0.001

    return mine


def right(query):
    return [Recommendation(sha(query.title), 90)]


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and " Z " not in status.read_text()


def test_every_secret_that_matchrun_knows_is_redacted(mine, matchrun, monkeypatch):
    variables = ["MATCHRUN_TOKEN", "MATCHRUN_BACKEND_TOKEN", "GEMINI_API_KEY", "GATEWAY_KEY"]
    for name in variables:
        monkeypatch.setenv(name, f"s3cr3t-{name}")
    monkeypatch.setenv("MATCHRUN_URL", "http://me:s3cr3t-password@127.0.0.1:1/?k=s3cr3t-query")
    Path("matchrun.toml").write_text(
        "[targets.other]\ntoken = 's3cr3t-file'\nheader_env = { X-Key = 'GATEWAY_KEY' }"
    )
    secrets = " ".join(f"s3cr3t-{s}" for s in (*variables, "password", "query", "file", "flag"))
    monkeypatch.setenv("SAID", secrets)
    flags = ("--header", "X-Other: s3cr3t-flag", "--verbose", "--markdown", "m.md")
    source = """
        def match(query):
            print(said := os.environ["SAID"])
            if query.title == "a":
                raise ValueError(said)
            return right(query, subject=said, breakdown={said: 1})
    """
    asked = matchrun.process(*mine(source), *flags)
    loaded = matchrun.process(*mine("raise ValueError(os.environ['SAID'])"), *flags)
    Path("matchrun.toml").unlink()
    assert (asked.code, loaded.code) == (3, 2)
    assert "s3cr3t" not in everything_written(asked, loaded)
    assert "mine.py:5: the matcher raised ValueError: [redacted]" in loaded.err


async def test_the_library_redacts_the_keys_in_the_environment(team, monkeypatch):
    def leaky(query):
        if query.title == "a":
            raise ValueError(f"{SECRET} AIza{'k' * 35}")
        return [Recommendation(sha(query.title), 90, SECRET)]

    monkeypatch.setenv("MATCHRUN_TOKEN", SECRET)
    report = await run(CASES, leaky)
    assert report.outcomes[0].error.endswith("ValueError: [redacted] [redacted]")
    assert SECRET not in everything_written()


def test_an_error_names_its_line_and_verbose_adds_the_traceback(mine, matchrun):
    command = mine("""
        import json
        def match(query):
            local = "not" + "-shown"
            return json.loads("{}" if query.title == "a" else "{")["score"]
    """)
    plain, verbose = matchrun(*command, "--json"), matchrun.process(*command, "--verbose")
    errors = [scored["error"] for scored in plain.json["cases"]]
    assert errors[0] == "mine.py:8: the matcher raised KeyError: 'score'"
    assert errors[1].startswith("mine.py:8: the matcher raised JSONDecodeError")
    assert 'mine.py", line 8, in match\n' in verbose.err
    assert "not-shown" not in verbose.err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise type('Mine', (BaseException,), {})('no')", "raised Mine: no"),
        ("raise KeyboardInterrupt", "raised KeyboardInterrupt"),
        ("os._exit(0)", "process ended with exit code 0"),
        ("os.kill(os.getpid(), 9)", "process ended by signal 9"),
    ],
)
def test_a_matcher_that_dies_is_no_verdict(mine, matchrun, body, message):
    result = matchrun(*mine(f"async def match(query): {body}"))
    assert (result.code, message in result.out) == (3, True)


@pytest.mark.parametrize(
    "definition",
    ["def match(query): return work(query)", "async def match(q): return await to_thread(work, q)"],
)
def test_a_call_that_timed_out_holds_its_place_until_it_ends(mine, matchrun, definition):
    source = f"""
        from asyncio import to_thread
        shared, delays = {{}}, [0.25]
        def work(query):
            assert not shared
            shared["query"] = query
            time.sleep(delays.pop() if delays else 0)
            return right(shared.pop("query"))
        {definition}
    """
    result = matchrun(*mine(source), "--concurrency", 1, "--timeout", 0.1, "--retries", 50)
    assert (result.code, "timed out" in result.err) == (0, True)


def test_at_concurrency_1_a_function_runs_on_the_thread_that_imported_it(mine, matchrun):
    source = """
        database = sqlite3.connect(":memory:")
        def match(query):
            database.execute("select 1")
            return asyncio.run(asyncio.sleep(0, right(query)))
    """
    assert matchrun(*mine(source), "--concurrency", 1).code == 0


def test_at_concurrency_1_the_library_uses_its_callers_thread(team):
    database = sqlite3.connect(":memory:")

    def match(query):
        database.execute("select 1")
        yield from asyncio.run(asyncio.sleep(0, right(query)))

    keywords = {"concurrency": 1, "fail_on_failure": True}
    assert run_sync(CASES, match, **keywords).exit_code == 0
    assert asyncio.run(run(CASES, match, **keywords)).exit_code == 0
    database.close()


HANGS = {
    "generator": "def match(query): yield time.sleep(600)",
    "blocked coroutine": "async def match(query): time.sleep(600)",
    "to_thread": "async def match(query): await asyncio.to_thread(time.sleep, 600)",
    "holding the GIL": "def match(query): re.match('(a+)+$', 'a' * 99 + 'b')",
}


@pytest.mark.parametrize("name", HANGS)
@pytest.mark.parametrize(
    "limit", [("--timeout", 0.05, "--retries", 0, "--concurrency", 1), ("--deadline", 0.1)]
)
def test_a_hang_ends_in_a_report_with_no_verdict(mine, matchrun, monkeypatch, name, limit):
    monkeypatch.setattr(child, "SECONDS_TO_EXIT", 0)
    result = matchrun(*mine(f"print(os.getpid())\n{HANGS[name]}"), *limit, "--json")
    assert (result.code, result.json["error_cases"]) == (3, 3)
    assert not is_running(int(result.err.split()[0]))


@pytest.mark.parametrize("name", ["generator", "blocked coroutine", "to_thread"])
def test_run_sync_returns_from_a_hang(team, name):
    release = threading.Event()
    namespace = {"asyncio": asyncio, "time": type("time", (), {"sleep": release.wait})}
    exec(HANGS[name], namespace)
    report = run_sync(CASES, namespace["match"], concurrency=1, timeout=0.05, retries=0)
    release.set()
    assert (report.exit_code, "has not returned" in report.stopped) == (3, True)
    assert signal.getsignal(signal.SIGALRM) is signal.SIG_DFL


def test_calls_that_block_each_other_do_not_use_up_each_others_time(mine, matchrun):
    source = "async def match(query): return time.sleep(0.2) or right(query)"
    assert "retrying" not in matchrun(*mine(source), "--timeout", 0.55).err


def test_a_signal_ends_a_hang_and_all_that_it_started(mine, matchrun):
    source = """
        async def match(query):
            os.write(1, b"%d\\n" % subprocess.Popen(["sleep", "600"]).pid)
            re.match('(a+)+$', 'a' * 99 + 'b')
    """
    process = matchrun.start(*mine(source))
    pid = int(process.stderr.readline())
    wait_until(lambda: process.send_signal(signal.SIGINT) or time.sleep(0.2) or process.poll())
    assert finish(process).code in (130, -signal.SIGINT)
    wait_until(lambda: not is_running(pid))


def test_nothing_that_it_prints_or_leaves_running_spoils_the_output(mine, matchrun):
    source = """
        atexit.register(os.write, 1, b"at exit\\n")
        threading.Thread(target=time.sleep, args=[600]).start()
        def match(query):
            subprocess.run(["echo", "a child"])
            return right(query)
    """
    result = matchrun.process(*mine(source), "--json")
    assert (result.code, result.json["passed_cases"]) == (0, 3)
    assert result.err.splitlines() == ["a child"] * 3 + ["at exit"]


def test_a_change_of_folder_moves_none_of_the_commands_files(mine, matchrun):
    Path("data").mkdir()
    source = "os.chdir('data')\ndef match(query): return os.stat('../mine.py') and right(query)"
    assert matchrun(*mine(source), "--junit", "j.xml").code == 0
    assert (Path("j.xml").exists(), list(Path("data").iterdir())) == (True, [])


async def test_a_change_of_folder_moves_none_of_the_librarys_files(team, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    answers = {"a": right, "b": right, "c": lambda _: None}

    def wandering(query):
        os.chdir(elsewhere)
        return answers[query.title](query)

    await run(CASES, wandering)
    answers["c"] = right
    report = await run(CASES, wandering, resume=True)
    report.write(fixture="f.json")
    assert list(elsewhere.iterdir()) == []
    assert read(tmp_path / "f.json")["result"]["total_applications"] == 3


@pytest.mark.parametrize("named", [sha("a").encode(), bytes.fromhex(sha("a")), (sha("a"),)])
async def test_a_hash_that_is_no_text_is_an_error(team, named):
    report = await run(CASES[:1], lambda _: [Recommendation(named)])
    assert f"commit_hash as {type(named).__name__}; it must be a str" in report.outcomes[0].error


def test_a_probe_treats_the_matcher_as_a_run_does(mine, matchrun, monkeypatch):
    matchrun(*mine("def match(query): return []"))
    monkeypatch.setenv("MATCHRUN_TOKEN", SECRET)
    mine("def match(query): os.system('echo hi'); raise OSError(os.environ['MATCHRUN_TOKEN'])")
    result = matchrun("explain", "--probe", "--matcher", "mine:match", "--json")
    assert result.json["probe"]["errors"][0] == "mine.py:5: the matcher raised OSError: [redacted]"
