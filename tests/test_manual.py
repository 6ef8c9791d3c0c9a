"""The commands in the manual, run as a reader would type them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from matchrun.cli.main import COMMANDS
from matchrun.cli.settings import SETTING_KEYS
from tests.support.builders import case, commit, read, write
from tests.support.indexing import IndexingService
from tests.support.service import error
from tests.support.shared import ROOT
from tests.support.warm import warm_venv

# What `make test` was given must not reach the makes that the tests start.
MAKE_VARIABLES = {
    *("PYTHON", "VENV", "ARGS", "FIXTURE"),
    *("URL", "REPOSITORY_ID", "TARGET", "CASES", "BASELINE", "CORPUS", "REPO", "START", "CASSETTE"),
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def shell(command, **variables):
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MAKE", "MFLAGS")) and name not in MAKE_VARIABLES
    }
    env |= {"PATH": f"{warm_venv() / 'bin'}{os.pathsep}{env['PATH']}", **variables}
    return subprocess.run(["sh", "-ec", command], env=env, capture_output=True, encoding="utf-8")


@pytest.fixture
def clone(matchrun, service):
    """A checkout whose `.venv` is this one, beside a service that knows the golden answers."""
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(ROOT / name, name)
    shutil.copytree(ROOT / "cases", "cases")
    Path(".venv").symlink_to(warm_venv())
    for golden in read("cases/golden.json")["cases"]:
        hashes = golden.get("expected_commit_hashes", [])
        service.commits[golden["application_title"]] = [commit("", commit_hash=h) for h in hashes]
    return f"URL={service.url} REPOSITORY_ID=1"


@pytest.mark.parametrize(
    "page", ["README.md", "docs/quickstart.ko.md", "docs/gate.md", "docs/study.md"]
)
def test_the_shell_examples_work_in_order(clone, service, page):
    script = "".join(blocks(page, "sh")).replace("make test\n", "")
    done = shell(script.replace("http://localhost:8000", service.url))
    assert done.returncode == 0, done.stderr
    assert "cases pass" in done.stdout
    for shown in blocks(page, "text"):
        assert shown in done.stdout


def test_the_steps_to_a_better_matcher_work_in_order(matchrun, capsys):
    page = "docs/improving.md"
    for line in "".join(blocks(page, "sh")).splitlines():
        assert matchrun(*shlex.split(line)[1:]).code == 0, line
    exec(blocks(page, "python")[0], {})
    causes, *advice = capsys.readouterr().out.splitlines()
    assert ("'unknown': 0" in causes, advice) == (True, ["cannot tell"] * 2)


def test_the_example_files_are_valid(matchrun):
    Path("cases.json").write_text(blocks("docs/quickstart.ko.md", "json")[0], "utf-8")
    Path("matchrun.toml").write_text(blocks("docs/commands.md", "toml")[0])
    Path("baseline.json").write_text(blocks("docs/formats.md", "json")[0])
    assert matchrun("cases", "check", "--cases", "cases.json").code == 0
    assert (
        matchrun("run", "--sample", "--fail-on-regression", "--baseline", "baseline.json").code == 0
    )


def test_the_crontab_on_a_corpus_is_silent_until_a_case_breaks(clone, repo):
    write(
        "cases/golden.json",
        [case("mask tokens", expected_commit_hashes=repo.commit("mask tokens"))],
    )
    Path("cases/corpus.json").unlink()
    (settings,), (set_up,) = blocks("docs/staging.md", "toml"), blocks("docs/staging.md", "sh")
    lines = blocks("docs/staging.md", "crontab")[0].replace("/srv/matchrun", ".").splitlines()
    nightly, prune = (line.split(maxsplit=5)[5] for line in lines)
    with IndexingService() as service:
        settings = re.sub('https://[^"]+', service.url, settings).replace("../Whylog-AI", "repo")
        Path("matchrun.toml").write_text(settings)
        assert shell(set_up).returncode == 0
        assert "0 sent now" in shell("make corpus-add corpus-load TARGET=staging").stdout
        done = shell(f"{nightly}; {prune}; make cron TARGET=staging")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        service.rescore = lambda *_: 0
        broken = shell(nightly)
        assert (broken.returncode, broken.stdout[:4]) == (1, "FAIL")
        released = shell("make release-check TARGET=staging")
        assert (released.returncode, released.stdout[:4]) == (2, "FAIL")


def test_the_librarys_examples_work(matchrun, service):
    toy, test, wrapper = blocks("docs/library.md", "python")
    accept, ask_the_endpoint = blocks("docs/library.md", "sh")
    for name, code in (("search.py", toy), ("test_search.py", test), ("endpoint.py", wrapper)):
        Path(name).write_text(code)
    golden = case("Mask tokens in the log", expected_commit_hashes="a589f9c")
    write("cases/golden.json", [golden])
    gate = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q test_search.py"
    assert shell(f"{accept} rm -r __pycache__ || true; {gate}").returncode == 0
    Path("search.py").write_text(toy.replace("count > 1", "count > 0"))
    assert "Precision@5 dropped" in shell(gate).stdout

    hits = web.json_response({"hits": [{"sha": "a589f9c", "score": 0.9, "title": "Mask"}]})
    answers = [hits, error(503)]
    service.fault = lambda *_: answers.pop()
    done = shell(ask_the_endpoint, SEARCH_URL=service.url)
    assert (done.returncode, "retrying" in done.stderr) == (0, True)


@pytest.mark.parametrize("goal", ["release-check", "cron", "run REPOSITORY_ID=1"])
def test_make_never_gates_on_the_sample(clone, goal):
    done = shell(f"make {goal}")
    assert (done.returncode, Path("results").exists()) == (2, False)
    assert "no target" in done.stderr


def test_make_passes_a_url_on_untouched_and_unseen(clone, service):
    url = service.url.replace("//", "//deploy:s3$(cr)t;`x`@")
    done = shell(f"make fixtures URL='{url}' REPOSITORY_ID=1")
    assert (done.returncode, "s3" in done.stdout + done.stderr) == (0, False)
    assert service.calls[0].headers["Authorization"] == "Basic ZGVwbG95OnMzJChjcil0O2B4YA=="
    assert read("fixtures/match-response.json")["result"]["total_applications"] == len(
        read("cases/golden.json")["cases"]
    )


def test_make_study_ends_with_advice(clone):
    done = shell("make study")
    assert done.returncode == 0, done.stderr
    assert re.match("Always call|Never call|Use the|Cannot tell", done.stdout.splitlines()[-1])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_a_place_in_the_manual(matchrun, command):
    assert f"Usage: matchrun {command}" in matchrun(command, "--help").out
    assert f"| `{command}" in (ROOT / "docs/commands.md").read_text("utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_setting_and_link_is_in_order():
    commands = (ROOT / "docs/commands.md").read_text("utf-8")
    assert [name for name in SETTING_KEYS if f"`{name}`" not in commands] == []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?(.*?)\)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to #{anchor}"


@pytest.mark.parametrize("variable", ["URL", "TARGET", "CASES", "BASELINE", "FIXTURE"])
@pytest.mark.parametrize("command", ["make fixtures {}=", "{}=' ' make fixtures"])
def test_make_refuses_a_variable_that_is_given_but_empty(clone, variable, command):
    fixture = write("fixtures/match-response.json", "the real one")
    done = shell(command.format(variable))
    assert (done.returncode, read(fixture)) == (2, "the real one")
    assert f"{variable} is given but empty" in done.stderr


def test_make_does_not_take_an_empty_setting_to_mean_the_sample(clone):
    assert "is empty" in shell("make fixtures", MATCHRUN_URL="").stderr
    assert shell("make fixtures ARGS=").returncode == 0


def test_no_shell_reads_args_so_the_exit_code_is_the_gates(clone, service):
    args = f"""ARGS='--url {service.url}/?a=1&b=2 --header "X-Key: $$KEY;true"' REPOSITORY_ID=1"""
    assert shell(f"make run {args} && make accept", KEY="from the environment").returncode == 0
    assert dict(service.calls[0].query) == {"a": "1", "b": "2"}
    assert service.calls[0].headers["X-Key"] == "from the environment;true"
    service.commits.clear()
    done = shell(f"make release-check {args}")
    assert (done.returncode, done.stdout[:4]) == (2, "FAIL")
