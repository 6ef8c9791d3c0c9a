"""The steps of docs/adopting.md and docs/deciding.md, taken from the pages."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from tests.support.builders import commit
from tests.support.repository import GitRepository
from tests.support.shared import ROOT
from tests.test_manual import blocks, shell

PAGE = "docs/adopting.md"
PLACEHOLDER = "https://git.example.com/YOUR-TEAM/matchrun.git"


@pytest.fixture
def published(tmp_path):
    """The URL of a git repository that holds the working tree's matchrun."""
    source = GitRepository(tmp_path / "published")
    for name in ("runner", "cases"):
        shutil.copytree(ROOT / name, source.path / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source.path)
    source.commit("Publish", {})
    return source.path.as_uri()


def machine(home, published):
    """A shell on a machine that has uv and git, and no matchrun."""
    (home / "bin").mkdir(parents=True)
    (home / "bin/uv").symlink_to(uv.find_uv_bin())
    others = [p for p in os.get_exec_path() if not Path(p, "matchrun").exists()]
    env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("GIT_")}
    env |= {
        "PATH": os.pathsep.join([str(home / "bin"), *others]),
        "UV_TOOL_DIR": str(home / "tools"),
        "UV_TOOL_BIN_DIR": str(home / "bin"),
        "UV_PYTHON": sys.executable,
        "UV_CONSTRAINT": str(ROOT / "constraints.txt"),
        "GIT_CONFIG_GLOBAL": str(home / "gitconfig"),
    }
    (home / "gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.invalid\n")

    def run(script, folder, **variables):
        command = ["sh", "-ec", script.replace(PLACEHOLDER, published)]
        return subprocess.run(
            command, cwd=folder, env=env | variables, capture_output=True, encoding="utf-8"
        )

    return run


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_service_adopts_matchrun_and_its_job_stops_a_regression(
    tmp_path, published, repo, service
):
    fix = repo.commit("Retry a failed upload", {".gitignore": "*.pyc", "upload.py": "retry = 3\n"})
    service.commits["Retry a failed upload"] = [commit("", commit_hash=fix)]
    laptop = machine(tmp_path / "laptop", published)
    install, start, first_run, accept = blocks(PAGE, "sh")

    assert laptop("matchrun --version", repo.path).returncode == 127
    succeeded(laptop(install + start, repo.path))
    settings = repo.path / "matchrun.toml"
    settings.write_text(settings.read_text().replace("http://localhost:8000", service.url))
    cases = blocks(PAGE, "json")[0].replace("1a2b3c4", fix[:7])
    (repo.path / "cases/golden.json").write_text(cases)
    assert "1 of 1 case pass" in succeeded(laptop(first_run + accept, repo.path))
    assert repo.git("status", "--porcelain") == ""

    checkout, runner = tmp_path / "checkout", machine(tmp_path / "runner", published)
    repo.git("clone", "--quiet", ".", checkout)
    install, gate, publish = re.findall(r" run: (.*)", blocks(PAGE, "yaml")[0])
    succeeded(runner(install, checkout))
    for code, title in [(0, "PASS"), (1, "FAIL")]:
        job = {"MATCHRUN_URL": service.url, "MATCHRUN_TOKEN": "", "GITHUB_SHA": repo.head}
        assert runner(gate, checkout, **job).returncode == code
        succeeded(runner(publish, checkout, GITHUB_STEP_SUMMARY=f"{title}.md"))
        assert (checkout / f"{title}.md").read_text("utf-8").startswith(f"## matchrun: {title}")
        service.commits.clear()


def test_each_pull_request_has_a_concurrency_group_of_its_own():
    (group,) = re.findall(r"group: (.*)", blocks(PAGE, "yaml")[0])
    assert "${{ github.ref }}" in group


def test_the_examples_of_explain_and_compare_work_in_order(matchrun):
    shown = succeeded(shell("".join(blocks("docs/deciding.md", "sh"))))
    assert ("EXPLAINED" in shown, "COMPARED" in shown) == (True, True)
    Path("example.py").write_text(blocks("docs/deciding.md", "python")[0])
    assert "'scored_too_low'" in succeeded(shell("python example.py"))
