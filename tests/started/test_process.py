"""The process of a started service: what it gets, how it ends, and what its runs are called."""

import signal
import sys
from pathlib import Path

import pytest

import matchrun as library
from tests.support.builders import read
from tests.support.commands import finish, wait_until
from tests.support.shared import ROOT
from tests.support.warm import warm_venv
from tests.test_manual import shell

# A child, an orphan, and a child in a session of its own.
FAMILY = f"sleep 600 & (sleep 600 &); {sys.executable} -Sc '{{}}' & ".format(
    "import os, time; os.setsid(); time.sleep(600)"
)


def test_the_pull_requests_own_code_is_judged_with_no_key_and_no_call(checkout, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    unchanged = checkout.gate("--quiet")
    assert (unchanged.code, unchanged.out, unchanged.err) == (0, "", "")
    checkout.change(floor=101)
    worse = checkout.gate("--json")
    assert (worse.code, worse.json["gate"]["findings"][0]["kind"]) == (1, "regressed")
    assert checkout.gemini.calls == []


def test_the_service_gets_an_index_of_its_own_and_none_of_our_secrets(checkout, monkeypatch):
    (ours := Path("chroma_data")).mkdir()
    with Path("matchrun.toml").open("a") as settings:
        settings.write('[targets.staging]\nheader_env = { X-Key = "GATEWAY" }\n')
    given = {"MATCHRUN_TOKEN": "staging-token", "GATEWAY": "gateway-key", "GOOGLE_API_KEY": "other"}
    for name, value in (given | {"CHROMA_PERSIST_DIR": str(ours), "LOG_LEVEL": "debug"}).items():
        monkeypatch.setenv(name, value)
    assert checkout.gate().code == 0
    assert (list(ours.iterdir()), checkout.variables["LOG_LEVEL"]) == ([], "debug")
    assert not {*given.values(), checkout.key} & {*checkout.variables.values()}
    assert "staging-token" not in Path("requests.log").read_text()


def test_a_proxy_does_not_come_between_the_service_and_the_cassette(checkout, service, monkeypatch):
    monkeypatch.setenv("http_proxy", service.url)
    assert (checkout.gate().code, service.calls) == (0, [])


@pytest.mark.parametrize(("code", "exit_code"), [({}, 0), ({"prompt": "Describe"}, 3)])
def test_the_service_is_ended_with_its_children(checkout, code, exit_code):
    checkout.change(**code)
    assert checkout.gate("--start", FAMILY + checkout.start).code == exit_code
    assert checkout.leftovers() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(checkout, matchrun, number):
    checkout.change(hangs_at="match")
    process = matchrun.start("run", "--start", FAMILY + checkout.start)
    wait_until(Path("hanging").exists)
    assert len(checkout.leftovers()) >= 5
    process.send_signal(number)
    result = finish(process)
    if number == signal.SIGKILL:
        wait_until(lambda: not checkout.leftovers())
    else:
        assert (result.code, checkout.leftovers()) == (128 + number, [])
    assert "Traceback" not in result.err


@pytest.mark.parametrize("call", ["analyze", "match"])
def test_a_service_that_dies_shows_the_end_of_its_log(checkout, call):
    checkout.change(dies_at=call)
    result = checkout.gate("--start", f"seq 1000; sleep 600 & {checkout.start}")
    assert (result.code, result.err.count("The end of its log"), checkout.leftovers()) == (3, 1, [])
    assert "ended with exit code 7" in result.err
    assert ("  1000\n" in result.err, "  900\n" in result.err) == (True, False)
    assert "out of memory" in result.err
    assert not {"\x1b", "\x07"} & set(result.err)


def test_a_command_that_is_missing_or_never_answers_is_named(checkout):
    missing = checkout.gate("--start", "uvicron app.main:app")
    assert (missing.code, "exit code 127" in missing.err) == (3, True)
    assert "uvicron" in missing.err
    silent = checkout.gate("--start", "sleep 600", "--timeout", 0.2)
    assert (silent.code, "did not answer GET /health within 0.2 s" in silent.err) == (3, True)


def test_the_log_shows_no_key_even_one_from_a_dotenv_file(unrecorded, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    Path(".env").write_text("key-in-a-file")
    unrecorded.change(dies_at="match")
    result = unrecorded.run("--record")
    assert ("calling Gemini with" in result.err, "key-in-a-file" in result.err) == (True, False)


def test_the_port_is_no_part_of_the_target_and_the_command_is_not_stored(checkout, matchrun):
    settings = Path("matchrun.toml")
    settings.write_text(settings.read_text().partition("\n")[2].partition("[targets")[0])
    runs = [checkout.gate("--start", f"X=in-the-command {checkout.start}", "--json") for _ in "ab"]
    assert [run.code for run in runs] == [0, 0]
    assert runs[1].json["diff"] is not None
    (folder,) = Path("results").glob("started-*")
    stored = "".join(path.read_text() for path in folder.glob("*.jsonl"))
    assert ("127.0.0.1" in stored, "in-the-command" in stored) == (False, False)


def test_no_answer_of_older_code_is_resumed(checkout):
    checkout.add_case("unrecorded")
    assert checkout.gate("--concurrency", 1).code == 3
    result = checkout.gate("--resume", "--record")
    assert (result.code, "starting afresh: the code may have changed" in result.err) == (0, True)


def test_a_commit_that_the_service_begins_to_refuse_is_a_loss_and_is_named(checkout):
    checkout.change(refuses="add login form")
    result = checkout.gate()
    refused = read("cases/golden.json")[0]["expected_commit_hashes"][0][:7]
    assert (result.code, f"refused to index 1 commit with code: {refused}" in result.err) == (1, 1)


def test_explain_probes_a_started_service_for_nothing(checkout, matchrun):
    checkout.change(floor=101)
    assert checkout.gate().code == 1
    checkout.change(floor=1)
    probed = matchrun("explain", "--probe", "--json")
    assert probed.code == 0
    assert [case["standing"]["rank"] for case in probed.json["cases"]] == [1, 1]
    assert (checkout.gemini.calls, checkout.leftovers()) == ([], [])
    assert "paid" not in probed.err
    assert "so must a probe" in matchrun("explain", "--probe", "--start", "true").err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run --start true --matcher a:b", "start and matcher name different matchers"),
        ("run --sample --record", "--record go with --start"),
        ("run --meeting-id m", "a started service has none"),
        ("run --repo cases/none", "cases/none"),
        ("run --cassette baseline.json", "baseline.json"),
        ("corpus load --yes", "no service to load"),
    ],
)
def test_bad_input_starts_nothing(checkout, matchrun, command, cause):
    result = matchrun(*command.split())
    assert (result.code, Path("seen.json").exists()) == (2, False)
    assert cause in result.err


async def test_the_library_records_gates_and_prunes(unrecorded):
    cases, where = "cases/golden.json", {"corpus": "cases/corpus.json", "repo": ["."]}
    recording = library.StartedWhyLog(unrecorded.start, record=True)
    replaying = library.StartedWhyLog(unrecorded.start)
    with pytest.raises(library.MatchrunError, match="needs a corpus"):
        await library.run(cases, replaying)
    with pytest.raises(library.MatchrunError, match="nothing is recorded there yet"):
        await library.run(cases, replaying, **where)
    report = await library.run(cases, recording, fail_on_failure=True, **where)
    assert report.exit_code == 0
    pruned = await library.prune_cassette(library.read_cases(cases)[:2], replaying, **where)
    assert (len(pruned.removed), pruned.kept, len(unrecorded.answers)) == (1, 8, 8)


def test_make_records_and_prunes_and_leaves_the_port_to_the_service(checkout):
    Path("matchrun.toml").unlink()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        Path(name).symlink_to(ROOT / name)
    given = f"START='{checkout.start}' CASSETTE=other CORPUS=cases/corpus.json REPO=."
    done = shell(f"make record cassette-prune {given} VENV={warm_venv()}")
    assert (done.returncode, "recorded 9 answers in other" in done.stderr) == (0, True)
    assert "Removed 0 answers of 9 from other" in done.stdout
