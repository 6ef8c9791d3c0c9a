"""Flags that several commands share. None means that the flag was not given."""

from pathlib import Path
from typing import Annotated, Any

import typer

TARGET = "Target"
SCORING = "Scoring"
GATES = "Gates"
REQUESTS = "Requests"
OUTPUT = "Output"


def option(name: str, text: str, panel: str | None = None, metavar: str = "") -> Any:
    """A flag with no `metavar` is a switch."""
    return typer.Option(name, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


TargetName = Annotated[
    str | None, option("--target", "A target of matchrun.toml or of results/.", TARGET, "NAME")
]
Results = Annotated[
    Path | None, option("--results", "Where runs are stored. Default: results.", TARGET, "DIR")
]
Repo = Annotated[
    Path | None, option("--repo", "Use the built-in matcher on a git history.", TARGET, "DIR")
]
Sample = Annotated[bool, option("--sample", "Use the built-in matcher on the sample.", TARGET)]
Until = Annotated[
    str | None, option("--until", "With --repo: index no commit after this.", TARGET, "REV")
]
Helper = Annotated[
    bool, option("--helper", "Built-in matcher: also search split identifiers.", TARGET)
]

Cases = Annotated[Path | None, option("--cases", "The golden cases.", SCORING, "FILE")]
TopK = Annotated[
    int | None, option("--top-k", "How many recommendations count. Default: 5.", SCORING, "K")
]
Threshold = Annotated[
    float | None,
    option("--confidence-threshold", "Confident from this score up. Default: 70.", SCORING, "N"),
]
FailOnFalsePositive = Annotated[
    bool | None,
    option("--fail-on-false-positive", "A confident false positive fails a case.", SCORING),
]
Tags = Annotated[
    list[str] | None, option("--tag", "Only cases with this tag. Repeatable.", SCORING, "TAG")
]
CaseIds = Annotated[
    list[str] | None, option("--case", "Only this case. Repeatable.", SCORING, "ID")
]

FailOnFailure = Annotated[bool, option("--fail-on-failure", "Exit 1 if any case fails.", GATES)]
Baseline = Annotated[
    Path | None, option("--baseline", "A baseline in place of the target's own.", GATES, "FILE")
]
Minimums = Annotated[
    list[str] | None, option("--min", "Exit 1 if a metric is lower.", GATES, "METRIC=VALUE")
]
Maximums = Annotated[
    list[str] | None, option("--max", "Exit 1 if a metric is higher.", GATES, "METRIC=VALUE")
]
MaxDrop = Annotated[
    list[str] | None,
    option("--max-drop", "The share that a metric may lose. Default: 0.05.", GATES, "METRIC=SHARE"),
]

Json = Annotated[bool, option("--json", "Print one JSON object.", OUTPUT)]
Quiet = Annotated[bool, option("--quiet", "Print nothing unless there is trouble.", OUTPUT)]
Verbose = Annotated[bool, option("--verbose", "Log each run, attempt and case.", OUTPUT)]
LogJson = Annotated[bool, option("--log-json", "Log them as JSON lines.", OUTPUT)]
Fixture = Annotated[
    Path | None, option("--fixture", "Write the answers as one match response.", OUTPUT, "FILE")
]
Junit = Annotated[Path | None, option("--junit", "Write JUnit XML.", OUTPUT, "FILE")]
Markdown = Annotated[
    Path | None, option("--markdown", "Write a pull request comment.", OUTPUT, "FILE")
]
Html = Annotated[Path | None, option("--html", "Write a page that works offline.", OUTPUT, "FILE")]
Trec = Annotated[Path | None, option("--trec", "Write TREC qrels and a run.", OUTPUT, "DIR")]

Encoding = Annotated[
    str | None, option("--encoding", "Of a CSV file, such as cp949.", None, "NAME")
]
Sheet = Annotated[str | None, option("--sheet", "Which sheet of a workbook.", None, "NAME")]

StoredRun = Annotated[
    str | None,
    typer.Argument(
        help="A path, label or target. Default: the newest finished run.", show_default=False
    ),
]


def scoring_flags(
    cases: Path | None,
    top_k: int | None,
    confidence_threshold: float | None,
    fail_on_false_positive: bool | None,
) -> dict[str, object]:
    """The flags that replace a snapshot's own cases and options, under their settings' names."""
    return {
        "cases": cases,
        "top_k": top_k,
        "confidence_threshold": confidence_threshold,
        "fail_on_false_positive": fail_on_false_positive,
    }
