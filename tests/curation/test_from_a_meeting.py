"""The examples of docs/labelling.md, run as they stand."""

import json
import re
import shlex
from pathlib import Path

from tests.support.builders import commit, read
from tests.support.repository import GitRepository
from tests.support.shared import ROOT


def example(language):
    page = (ROOT / "docs/labelling.md").read_text("utf-8")
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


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

    script = example("sh").replace("http://localhost:8000", service.url)
    export, *commands = (shlex.split(line)[1:] for line in script.splitlines())
    for assignment in export:
        monkeypatch.setenv(*assignment.split("="))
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
    for spoilt in ({}, answers | {not_built["application_title"]: [commit("", commit_hash=other)]}):
        service.commits = spoilt
        assert matchrun(*gate).code == 1


def test_the_sheet_gives_a_match_case_a_no_match_case_and_a_draft(matchrun):
    Path("sheet.csv").write_text(example("csv"), "utf-8")
    assert matchrun("cases", "import", "sheet.csv", "--out", "cases.json").code == 0
    match, no_match, draft = read("cases.json")["cases"]
    assert match["expected_commit_hashes"] == ["89f142c", "6a9c45e"]
    assert (no_match["should_match"], "draft" in no_match, draft["draft"]) == (False, False, True)
