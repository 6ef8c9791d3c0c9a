"""`cases import --backend`, against a stand-in."""

import asyncio
import signal
from pathlib import Path

import pytest
from aiohttp import web

import matchrun as library
from tests.support.backend import TEAM, TOKEN, failure
from tests.support.builders import case, read, sha, write
from tests.support.commands import everything_written, finish, wait_until

A, B, C = map(sha, "abc")
STEP = ("00:12:30", "적용합의", "김시험이 제안한 캐시 도입", "시험님 말대로 하죠")


@pytest.fixture
def arguments(backend):
    return ("cases", "import", "--backend", backend.url, "--team", TEAM, "--out", "cases.json")


@pytest.fixture
def pull(matchrun, backend, arguments):
    """The result, with the file's cases by title, and the calls that it made."""

    def pull(*flags):
        backend.calls.clear()
        result = matchrun(*arguments, "--backoff", 0.001, *flags)
        held = read("cases.json")["cases"] if Path("cases.json").exists() else []
        result.cases = {each["application_title"]: each for each in held}
        return result

    return pull


def edit(title, **keys):
    document = read("cases.json")
    next(c for c in document["cases"] if c["application_title"] == title).update(keys)
    write("cases.json", document)


def test_links_make_a_match_case_and_no_link_makes_a_draft(pull, backend):
    backend.decide(42, "Cache", reasons=["slow"], timeline=[STEP], links=[A, B], recommended=[A, C])
    backend.decide(42, "Mask", timeline=[(None, "이슈제기", "leak", None)], recommended=[C])
    backend.decide(43, "Retry", links=[C], recommended=[C])
    result = pull()
    assert (result.code, result.out) == (0, "cases.json: 3 cases imported, of which 1 draft.\n")
    said = {"content": "[speaker]이 제안한 캐시 도입", "utterance": "[speaker]님 말대로 하죠"}
    assert result.cases["Cache"] == {
        "case_id": "meeting-42-1",
        "application_title": "Cache",
        "application_reasons": ["slow"],
        "application_id": 1,
        "expected_commit_hashes": [A, B],
        "should_match": True,
        "tags": ["imported", "not_recommended"],
        "timeline": [{"timestamp": "00:12:30", "step": "적용합의", **said}],
        "meeting_group": "meeting-42",
        "repository_ids": [1, 2],
        "labelled_by": "WhyLog's users",
        "backend_links": [A, B],
        "backend_links_not_recommended": [B],
    }
    assert (result.cases["Mask"]["draft"], result.cases["Mask"]["should_match"]) == (True, True)
    assert result.cases["Retry"]["tags"] == ["imported"]
    assert all(call.startswith("GET ") for call in backend.calls)
    written = everything_written(result)
    secrets = ("4711", "시험", "cdn.invalid", "off the record", TOKEN)
    assert [secret for secret in secrets if secret in written] == []


def test_a_member_who_is_silent_or_absent_is_not_named_either(pull, backend):
    backend.listeners = {1: ["박가상"], 2: ["Testa Sampleson"]}
    backend.decide(1, "Cache")
    pull()
    backend.decide(2, "Mask", reasons=["박가상님 요청", "Testa asked"])
    backend.fault = lambda path: path == "/api/meetings/1/history" and failure(500, "COMMON500")
    result = pull()
    assert (result.code, list(result.cases)) == (3, ["Cache"])
    backend.fault = None
    reasons = pull().cases["Mask"]["application_reasons"]
    assert reasons == ["[speaker]님 요청", "[speaker] asked"]


@pytest.mark.parametrize("call", ["/meetings", "/history"])
def test_without_the_attendees_every_decisions_speakers_are_still_replaced(pull, backend, call):
    backend.fault = lambda path: path.endswith(call) and web.Response(status=404)
    backend.decide(1, "Cache", timeline=[STEP])
    pull()
    backend.decide(2, "Mask", reasons=["김시험 요청"], links=[A])
    result = pull()
    mask = result.cases["Mask"]
    assert (result.code, mask["expected_commit_hashes"]) == (0, [A])
    assert mask["application_reasons"] == ["[speaker] 요청"]
    assert f"{call} answered 404, so the name of somebody who never spoke" in result.err
    assert len(backend.calls) == len(set(backend.calls))


def test_importing_again_adds_what_is_new_and_reads_only_that(pull, backend):
    cache, mask = backend.decide(1, "Cache", links=[A], recommended=[A]), backend.decide(1, "Mask")
    pull()
    before = Path("cases.json").read_bytes()
    assert "0 cases imported" in pull().out
    assert (len(backend.calls), Path("cases.json").read_bytes()) == (2 + 2, before)

    cache.links.append(B)
    mask.links = mask.recommended = [C]
    backend.decide(2, "Cache")
    result = pull()
    assert f"changed: case 'meeting-1-2': {C[:7]} was unlabelled, and is now expected" in result.out
    first, filled, recurring = read("cases.json")["cases"]
    assert (first["expected_commit_hashes"], first["tags"][1:]) == ([A, B], ["not_recommended"])
    assert (filled["labelled_by"], "draft" in filled) == ("WhyLog's users", False)
    assert (recurring["application_title"], recurring["draft"]) == ("Cache", True)


def test_a_link_is_no_miss_because_matching_again_hides_it(pull, backend):
    cache = backend.decide(1, "Cache", links=[A], recommended=[A])
    pull()
    cache.links, cache.recommended = [A, B], [B]
    assert pull().cases["Cache"]["tags"] == ["imported"]


def test_each_label_that_differs_is_listed_until_it_is_taken(pull, backend):
    unlinked, _ = backend.decide(1, "Cache", links=[A]), backend.decide(1, "Mask", links=[A, B])
    overruled = backend.decide(1, "Retry")
    pull()
    unlinked.links, unlinked.recommended, overruled.links = [B], [B], [C]
    edit("Mask", expected_commit_hashes=[C], wrong_commit_hashes=[A])
    edit("Retry", draft=False, should_match=False)
    for _ in range(2):
        result = pull()
        assert [line for line in result.out.splitlines() if line.startswith("differs")] == [
            f"differs: case 'meeting-1-1': {A[:7]} is expected here, and unlabelled there",
            f"differs: case 'meeting-1-2': {A[:7]} is wrong here, and expected there",
            f"differs: case 'meeting-1-2': {B[:7]} is unlabelled here, and expected there",
            f"differs: case 'meeting-1-3': {C[:7]} is unlabelled here, and expected there",
        ]
        assert (result.code, "--take ID" in result.out) == (0, True)
    assert result.cases["Cache"]["expected_commit_hashes"] == [A, B]

    taken = pull("--take", "meeting-1-1").cases
    assert (taken["Cache"]["expected_commit_hashes"], taken["Mask"]) == ([B], result.cases["Mask"])
    assert taken["Cache"]["tags"] == taken["Retry"]["tags"] == ["imported"]  # No miss is expected.
    taken = pull("--take-all").cases
    assert taken["Mask"]["expected_commit_hashes"] == [C, A, B]  # The reviewer's own stays.
    assert (taken["Retry"]["should_match"], "differs" in pull().out) == (True, False)


def test_the_users_sign_the_loss_of_a_cases_last_link(pull, backend):
    cache = backend.decide(1, "Cache", links=[A])
    pull()
    cache.links = []
    taken = pull("--take-all").cases["Cache"]
    assert (taken["draft"], taken["labelled_by"]) == (True, "WhyLog's users")


def test_a_decision_is_followed_when_its_meeting_is_analysed_again(pull, backend):
    backend.decide(1, "Cache", reasons=["slow"], links=[A])
    backend.decide(1, "Mask the tokens", reasons=["leak"])
    backend.decide(1, "로그인 API 구현")
    pull()
    backend.forget(1)
    backend.decide(1, "로그아웃 API 구현", links=[A[::-1]])
    backend.decide(1, "Mask the tokens in logs", links=[C])
    backend.decide(1, "Cache", reasons=["too slow"], links=[B])
    result = pull()
    assert list(result.cases) == [
        "Cache",
        "Mask the tokens",
        "로그인 API 구현",
        "로그아웃 API 구현",
    ]
    cache, mask = result.cases["Cache"], result.cases["Mask the tokens"]
    assert (cache["application_id"], cache["expected_commit_hashes"]) == (6, [A, B])
    assert (mask["application_id"], mask["expected_commit_hashes"]) == (5, [C])
    assert 'application_reasons is ["slow"] here, and ["too slow"] there' in result.out
    assert f"{A[:7]} stays expected; the new analysis has no link" in result.out
    assert "case 'meeting-1-3' is no longer there, and stays" in result.err

    cache = pull("--take-all").cases["Cache"]
    assert (cache["application_reasons"], cache["expected_commit_hashes"]) == (["too slow"], [A, B])


def test_a_case_that_was_reworded_here_keeps_its_words_and_gains_its_links(pull, backend):
    cache = backend.decide(1, "Cache for one customer")
    pull()
    edit("Cache for one customer", application_title="Keep sessions")
    cache.links = [A]
    assert [c["expected_commit_hashes"] for c in pull().cases.values()] == [[A]]


def test_a_new_repository_and_an_id_in_use_stop_nothing(pull, backend):
    write("cases.json", {"cases": [case("mine", application_id=2)]})
    backend.decide(1, "Cache")
    pull()
    backend.repository_ids.append(3)
    backend.decide(1, "Mask")
    result = pull()
    assert (result.code, result.cases["Mask"]["repository_ids"]) == (0, [1, 2])
    assert "repository_ids is [1,2] here, and [1,2,3] there" in result.out
    assert "goes without its application_id 2" in result.err
    assert [c.get("repository_ids") for c in pull("--take-all").cases.values()][1:] == [
        [1, 2, 3]
    ] * 2


def test_an_expired_token_loses_nothing_and_the_next_import_goes_on(pull, backend):
    for number in range(20):
        backend.decide(number // 4, f"Decision {number}", links=[sha(number)])
    whole = pull("--concurrency", 1).cases
    Path("cases.json").unlink()
    counts = []
    for _ in range(3):
        backend.calls_left = 3 + 5 + 9 * 3  # The lists, the members, two meetings and a part.
        result = pull("--concurrency", 1)
        counts.append(len(result.cases))
    assert (counts, result.cases) == ([8, 16, 20], whole)
    assert (result.code, "the token has expired (HTTP 401)" in result.err) == (3, True)
    assert "no longer there" not in result.err


def test_a_signal_loses_nothing(matchrun, backend, arguments):
    backend.decide(1, "Cache")
    backend.decide(2, "Mask")
    backend.fault = lambda path: path.endswith("/2") and asyncio.Event().wait()
    process = matchrun.start(*arguments, "--concurrency", 1)
    wait_until(lambda: "GET /api/applications/2" in backend.calls)
    process.send_signal(signal.SIGINT)
    result = finish(process)
    assert (result.code, len(read("cases.json")["cases"])) == (130, 1)
    assert "That is saved" in result.err


def test_the_deadline_keeps_what_was_read(pull, backend):
    backend.decide(1, "Cache")
    pull()
    backend.fault = lambda _: asyncio.Event().wait()
    result = pull("--deadline", 0.01)
    assert (result.code, list(result.cases)) == (3, ["Cache"])
    assert "the deadline of 0.01 s passed" in result.err


def test_trouble_is_retried_and_an_outage_keeps_what_was_read(pull, backend):
    for number in range(9):
        backend.decide(number // 3, f"Decision {number}")
    hiccups = [failure(500, "COMMON500"), web.Response(status=502), web.Response(status=404)]

    def fault(path):
        if path == "/api/applications/1" and hiccups:
            return hiccups.pop()
        return path[-1] in "24567" and "applications" in path and failure(500, "COMMON500")

    backend.fault = fault
    result = pull("--concurrency", 1, "--retries", 3)
    assert (result.code, list(result.cases)) == (3, ["Decision 0", "Decision 2"])
    assert "application 2: HTTP 500" in result.err
    assert "the back end is down" in result.err
    assert "GET /api/applications/7" not in backend.calls


def test_an_application_that_is_deleted_meanwhile_is_named_and_not_retried(pull, backend):
    backend.decide(1, "Cache")
    backend.decide(2, "Mask")
    backend.fault = lambda path: "applications" in path and backend.forget(2)
    result = pull()
    assert (result.code, list(result.cases)) == (0, ["Cache"])
    assert "application 2 is left out" in result.err
    assert backend.calls.count("GET /api/applications/2") == 1


def test_an_application_that_still_exists_is_never_passed_over(pull, backend):
    backend.decide(1, "Cache", links=[A])
    backend.fault = lambda path: "recommended" in path and failure(404, "GIT_404_2")
    result = pull()
    assert (result.code, "application 1: HTTP 404" in result.err) == (3, True)


def test_calls_overlap_up_to_the_limit(pull, backend):
    for number in range(12):
        backend.decide(1, f"Decision {number}")
    backend.delay = 0.005
    assert (pull("--concurrency", 3).code, backend.most_in_flight) == (0, 3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: failure(403, "COMMON403"), "access was refused"),
        (lambda: web.Response(status=400), "the token is refused (HTTP 400)"),
        (lambda: web.json_response({"message": f"bad {TOKEN}"}, status=409), "bad [redacted]"),
        (lambda: failure(200, "COMMON500"), "answered with an error"),
        (lambda: web.json_response({"result": {"a": 1}}), "did not answer as WhyLog's back end"),
        (lambda: web.json_response({"error": "Not Found"}, status=404), "check the URL"),
    ],
)
def test_a_refusal_names_its_cause_at_once_and_writes_nothing(pull, backend, answer, message):
    backend.fault = lambda _: answer()
    result = pull()
    assert (result.code, len(backend.calls), result.cases) == (3, 1, {})
    assert message in result.err
    assert TOKEN not in result.err


def test_bad_input_exits_2(matchrun, backend, arguments, monkeypatch):
    def refusal(*words):
        result = matchrun(*words)
        assert (result.code, Path("cases.json").exists()) == (2, False)
        return result.err

    assert "the team 7 has no decisions" in refusal(*arguments)
    assert "has no team 8" in refusal(*arguments[:5], 8, *arguments[6:])
    assert "either a file, or --backend" in refusal(*arguments, "sheet.csv")
    assert "either a file, or --backend" in refusal(*arguments[:4], *arguments[6:])
    assert "no case has the id nobody" in refusal(*arguments, "--take", "nobody")
    monkeypatch.delenv("MATCHRUN_BACKEND_TOKEN")
    assert "set MATCHRUN_BACKEND_TOKEN" in refusal(*arguments)


async def test_the_library_imports_and_tells_its_progress(backend, tmp_path):
    backend.decide(1, "Cache")
    backend.decide(1, "Mask")
    told, out = [], tmp_path / "cases.json"
    imported = await library.import_backend(
        f"{backend.url}/api/", TEAM, out, token=TOKEN, on_progress=lambda *at: told.append(at)
    )
    assert (list(imported.added), told) == (library.read_cases(out), [(1, 2), (2, 2)])
