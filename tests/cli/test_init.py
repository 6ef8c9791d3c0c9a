import os
from pathlib import Path

import pytest

from matchrun.api.init import init
from tests.support.builders import case, commit, write


@pytest.fixture
def project(matchrun, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return repo


def files():
    found = (path for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.as_posix(): path.read_bytes() for path in found}


def test_what_it_writes_works_at_once(project, matchrun, service):
    assert matchrun("init").code == 0
    assert matchrun("cases", "check").code == 0
    result = matchrun("run", "--url", service.url, "--json")
    assert (result.code, result.json["passed_cases"]) == (0, 1)
    assert result.json["drafts"] == ["example-match"]


def test_git_ignores_the_runs_but_no_baseline_and_none_of_the_users_files(
    project, matchrun, service
):
    write("results/experiment/scores.jsonl", {})
    matchrun("init")
    write("cases/golden.json", [case("a")])
    service.commits["a"] = [commit("a")]
    assert (matchrun("run", "--url", service.url).code, matchrun("accept").code) == (0, 0)
    assert project.git("ls-files", "--others", "--exclude-standard").split() == [
        "cases/golden.json",
        "matchrun.toml",
        "results/.gitignore",
        "results/experiment/scores.jsonl",
        "results/local/baseline.json",
    ]


@pytest.mark.parametrize(
    "name", [".gitignore", "results/.gitignore", "matchrun.toml", "cases/golden.json"]
)
def test_it_overwrites_and_edits_nothing(project, matchrun, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(b"# mine")
    result = matchrun("init")
    first = files()
    assert (result.code, first[name]) == (0, b"# mine")
    assert {"results/.gitignore", "matchrun.toml", "cases/golden.json"} <= first.keys()
    assert (f"Kept {name}" in result.out) == (name != ".gitignore")
    again = matchrun("init")
    assert (again.code, "Wrote" in again.out, files()) == (0, False, first)


def test_it_writes_through_no_link(project, matchrun, tmp_path):
    os.symlink(tmp_path / "elsewhere.toml", "matchrun.toml")  # noqa: PTH211
    assert "Kept matchrun.toml" in matchrun("init").out
    assert not (tmp_path / "elsewhere.toml").exists()


def test_it_adopts_a_case_file_that_is_there(project, matchrun, service):
    write("tests/fixtures/commit_matching_golden_cases.json", [case("theirs")])
    matchrun("init")
    matchrun("run", "--url", service.url)
    assert (service.asked_titles, Path("cases").exists()) == (["theirs"], False)


def test_the_library_writes_settings_that_name_its_paths(matchrun, service, monkeypatch):
    started = init("new", cases='골든 "set".json', results="runs")
    monkeypatch.chdir("new")
    assert sorted(map(str, started.written)) == sorted(files())
    assert matchrun("run", "--url", service.url, "--json").json["snapshot"].startswith("runs/")
