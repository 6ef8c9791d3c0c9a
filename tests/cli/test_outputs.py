"""No output replaces what matters, and no older verdict outlives a failed command."""

import os
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest

from matchrun import MatchrunError, evaluate
from matchrun.reports.files import FORMATS
from tests.support.builders import case, write

REPORTS = ("--markdown", "r.md", "--junit", "r.xml", "--html", "r.html")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "victim",
    [
        "cases/golden.json",
        "matchrun.toml",
        "link.json",
        "elsewhere.json",
        "utf-16.json",
        "production/cases.json",
        "production/baseline.json",
        "ca.pem",
        "results/staging/baseline.json",
        "results/staging/accepted.json",
        "results/staging/scratch.json",
        "results/staging/.lock",
        "results/staging/20990101T000000.000000Z.jsonl",
        "study/results.json",
    ],
)
def test_no_output_replaces_a_setting_a_case_file_or_what_is_stored(staging, matchrun, victim):
    staging.start_baseline()
    Path("matchrun.toml").write_text(
        '[targets.production]\nca_file = "ca.pem"\n'
        'cases = "production/cases.json"\nbaseline = "production/baseline.json"'
    )
    Path("link.json").symlink_to("cases/golden.json")
    write("elsewhere.json", [case("z")])
    Path("utf-16.json").write_text(Path("elsewhere.json").read_text(), "utf-16")
    write("study/results.json", {})
    Path("study/manifest.sha256").write_text("0000  results.json\n")
    before = files()
    commands = ("run", "--sample"), ("evaluate", "--response", "staging")
    for command, flag in product(commands, ("--fixture", "--html")):
        result = matchrun(*command, flag, victim)
        assert (result.code, "would overwrite" in result.err) == (2, True)
        assert matchrun(*command, flag, victim, "--no-such-flag").code == 2
    assert files() == before


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_replaces_an_input_from_the_command_or_the_library(staging, matchrun, name):
    staging.run()
    cases = Path("mine", *FORMATS[name].folder_of[-1:])
    write(cases, [case("a")])
    before = files()
    result = matchrun("evaluate", "--response", "staging", "--cases", cases, f"--{name}", "mine")
    assert (result.code, "would overwrite an input" in result.err) == (2, True)
    with pytest.raises(MatchrunError, match="would overwrite a case file"):
        evaluate("staging", cases).write(**{name: "mine"})
    assert files() == before


def test_a_misspelt_format_is_refused(staging):
    staging.run()
    with pytest.raises(MatchrunError, match="did you mean html"):
        evaluate().write(htlm="r.html")


def test_an_output_replaces_an_older_one_of_its_kind(staging):
    flags = (*REPORTS, "--fixture", "results/staging/fixture.json", "--trec", "trec")
    assert [staging.run(*flags).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (("--cases", "absent.json"), "absent.json: cannot be read"),
        (("--top-k", "many"), "--top-k"),
        (("--no-such-flag",), "--no-such-flag"),
        (("--concurrency", 0), "concurrency"),
        (("--fixture", "cases/golden.json"), "would overwrite"),
    ],
)
def test_a_command_that_ends_early_withdraws_the_older_verdict(staging, flags, why):
    assert staging.run("--fail-on-failure", *REPORTS).code == 0
    assert staging.run(*REPORTS, *flags).code == 2
    for name in ("r.md", "r.xml", "r.html"):
        text = Path(name).read_text("utf-8")
        assert ("no verdict" in text.lower(), why in text, "PASS" in text) == (True, True, False)
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"


def test_so_does_a_diff_and_so_do_settings_that_cannot_be_read(staging, matchrun):
    for line in ("diff old new", "evaluate --response staging"):
        Path("matchrun.toml").unlink(missing_ok=True)
        staging.run("--markdown", "r.md")
        Path("matchrun.toml").write_text("url = ")
        assert matchrun(*line.split(), "--markdown=r.md").code == 2
        assert "not valid TOML" in Path("r.md").read_text()


@pytest.mark.parametrize(
    ("closed", "top_k", "code"),
    [([0], 5, 0), ([1], 5, 0), ([2], 5, 0), ([0, 1, 2], 5, 0), ([2], 0, 2), ([0, 1, 2], 0, 2)],
)
def test_a_closed_stream_does_not_change_the_exit_code(staging, matchrun, closed, top_k, code):
    def close():
        for descriptor in closed:
            os.close(descriptor)

    staging.run(*REPORTS)
    arguments = staging.arguments("--verbose", "--top-k", top_k, *REPORTS)
    assert matchrun.process(*arguments, preexec_fn=close).code == code


def test_a_first_run_cannot_put_a_report_where_its_baseline_will_be(staging):
    assert staging.run("--html", staging.folder / "baseline.json").code == 2
    assert not (staging.folder / "baseline.json").exists()
