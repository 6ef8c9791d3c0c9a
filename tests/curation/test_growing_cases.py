"""The examples of docs/growing-cases.md, run as they stand."""

import csv
import json
import re
import shlex
from pathlib import Path

from tests.support.builders import commit, read
from tests.support.indexing import IndexingService
from tests.support.repository import GitRepository
from tests.support.shared import ROOT


def example(language, number=0):
    page = (ROOT / "docs/growing-cases.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)[number]


def commands_in(script, monkeypatch):
    """The arguments of each, with the script's variables set."""
    for program, *words in map(shlex.split, script.splitlines()):
        if program == "export":
            for assignment in words:
                monkeypatch.setenv(*assignment.split("="))
        else:
            yield words


def test_a_meeting_becomes_two_guarded_cases(matchrun, review, service, tmp_path, monkeypatch):
    repo = GitRepository(tmp_path / "Whylog-AI")
    right, other = repo.commit("커밋 추천 최소 신뢰도 기준 적용"), repo.commit("Rename a module")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")
    Path("meeting.json").write_text(example("json"), "utf-8")
    built, not_built = json.loads(example("json"))["analysis_result"]["applications"]
    service.commits[built["application_title"]] = [
        commit("", commit_hash=found) for found in (right, other)
    ]

    script = example("sh", 2).replace("http://localhost:8000", service.url)
    commands = list(commands_in(script, monkeypatch))
    for arguments in commands:
        if arguments[:2] == ["cases", "review"]:
            terminal = review(*arguments[2:])
            while built["application_title"] in terminal.screen:
                terminal.press("e" if f"To judge: {right[:7]}" in terminal.screen else "w")
            terminal.press("n")
            assert "3 labels saved, 0 recommendations unlabelled." in terminal.quit()
        else:
            result = matchrun(*arguments)
            assert result.code == 0, (arguments, result)

    first, second = read("cases/golden.json")["cases"]
    assert (first["expected_commit_hashes"], second["should_match"]) == ([right], False)
    gate, answers = commands[-1], service.commits
    service.commits = {}
    assert matchrun(*gate).code == 1
    service.commits = answers | {not_built["application_title"]: [commit("", commit_hash=other)]}
    assert matchrun(*gate).code == 2  # On a live index, that may be no fault of the matcher.


def test_the_sheet_gives_a_match_case_a_no_match_case_and_a_draft(matchrun):
    Path("sheet.csv").write_text(example("csv"), "utf-8")
    assert matchrun("cases", "import", "sheet.csv", "--out", "cases.json").code == 0
    match, no_match, draft = read("cases.json")["cases"]
    assert match["expected_commit_hashes"] == ["89f142c", "6a9c45e"]
    assert (no_match["should_match"], "draft" in no_match, draft["draft"]) == (False, False, True)


def test_a_teams_decisions_become_a_corpus_and_a_baseline(matchrun, backend, tmp_path, monkeypatch):
    repo = GitRepository(tmp_path / "Whylog-AI")
    hashes = [repo.commit(f"Build part{number}") for number in range(4)]
    backend.repository_ids = [1]
    for number in range(30):
        built, title = hashes[number % 4], f"Build part{number % 4} for request {number}"
        links = {0: [], 1: [hashes[(number + 1) % 4]]}.get(number % 10, [built])
        backend.decide(number // 10, title, links=links, recommended=[built])
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")

    with IndexingService() as service:
        service.rescore = lambda _, confidence: confidence if confidence > 90 else 0
        script = example("sh").replace("http://localhost:8000", service.url)
        for arguments in commands_in(
            script.replace("http://localhost:8080", backend.url), monkeypatch
        ):
            result = matchrun(*arguments)
            assert result.code == 0, (arguments, result)
        gate = ("run", "--fail-on-regression", "--json")
        report = matchrun(*gate)
        assert (report.code, report.json["passed_cases"], report.json["total_cases"]) == (0, 24, 27)
        missed = [c for c in read("cases/golden.json")["cases"] if "not_recommended" in c["tags"]]
        assert len(missed) == 3

        export, bring_back = commands_in(example("sh", 1), monkeypatch)
        assert "6 commits to label" in matchrun(*export).out
        with Path("to-label.csv").open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        rows[1][header.index("candidate_label")] = "O"
        with Path("to-label.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        assert "1 change to the 30" in matchrun(*bring_back).out
        assert read("cases/golden.json")["cases"][0]["expected_commit_hashes"] == [hashes[0]]

        service.rescore = lambda *_: 0
        assert matchrun(*gate).code != 0
