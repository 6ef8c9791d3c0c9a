"""How to ask and how to score, and of which runs and cases. `gate.bounds` has what to gate."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
)
from typing_extensions import TypedDict

from matchrun.plumbing.options import GIVEN, Option

MAX_K = 1000
DEFAULT_CASSETTE = Path("cases/cassette")


def _within_the_limit(top_k: int, info: ValidationInfo) -> int:
    if info.context == GIVEN and top_k > MAX_K:
        raise ValueError(f"is over the limit of {MAX_K:,}")
    return top_k


def _on_the_scale(threshold: float, info: ValidationInfo) -> float:
    if info.context == GIVEN and not 0 <= threshold <= 100:
        raise ValueError("must be from 0 to 100, or nothing could be confident")
    return int(threshold) if threshold == int(threshold) else threshold


def _as_names(names: Any) -> tuple[str, ...]:
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return tuple(map(str, [names] if is_one else names))


def _as_ids(ids: object) -> object:
    if isinstance(ids, str):
        return ids.replace(",", " ").split()
    return [ids] if type(ids) is int else ids


def _as_meta(given: object) -> object:
    if not isinstance(given, list):
        return given
    meta: dict[str, str] = {}
    for key, equals, value in (str(text).partition("=") for text in given):
        if not (key.strip() and equals):
            raise ValueError("write it as KEY=VALUE")
        if meta.setdefault(key.strip(), value) != value:
            raise ValueError(f"gives {key.strip()} two values")
    return meta


def _from_json(table: object) -> object:
    return json.loads(table) if isinstance(table, str) else table


def _as_path(path: Any) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise ValueError("must be a path, in quotes") from None


PathName = Annotated[str | Path, PlainValidator(_as_path)]
Names = Annotated[Iterable[str], PlainValidator(_as_names)]
MeetingId = Annotated[str, Field(pattern=r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,127}$")]
ProtocolName = Literal["auto", "meeting", "inline"]


class Place(TypedDict, total=False):
    """Where runs are stored."""

    target: Annotated[str | None, Option("A target of matchrun.toml or of results/.", "NAME")]
    results: Annotated[PathName, Option("The folder of all targets.", "DIR", Path("results"))]


class Filter(TypedDict, total=False):
    """Which cases."""

    tags: Annotated[
        Names,
        Option(
            "Only cases with this tag.", "TAG", (), "--tag", is_repeatable=True, is_setting=False
        ),
    ]
    case_ids: Annotated[
        Names, Option("Only this case.", "ID", (), "--case", is_repeatable=True, is_setting=False)
    ]
    exclude_tags: Annotated[
        Names,
        Option(
            "No case with this tag.",
            "TAG",
            (),
            "--exclude-tag",
            is_repeatable=True,
            is_setting=False,
        ),
    ]


class Scoring(TypedDict, total=False):
    """How to score."""

    top_k: Annotated[
        PositiveInt,
        AfterValidator(_within_the_limit),
        Option("How many recommendations count.", "K", 5),
    ]
    confidence_threshold: Annotated[
        float, AfterValidator(_on_the_scale), Option("Confident from this score up.", "N", 70)
    ]
    fail_on_false_positive: Annotated[bool, Option("A confident false positive fails a case.")]


def one_point(scoring: Scoring) -> float:
    """A hundredth of the scale of confidences, which a threshold up to 1 says is 0 to 1."""
    return 0.01 if scoring["confidence_threshold"] <= 1 else 1


class Asking(TypedDict, total=False):
    """How to ask."""

    concurrency: Annotated[int, Field(ge=1, le=1000), Option("Requests at a time.", "N", 8)]
    timeout: Annotated[PositiveFloat, Option("For each attempt.", "SECONDS", 60)]
    retries: Annotated[NonNegativeInt, Option("For each case.", "N", 8)]
    backoff: Annotated[PositiveFloat, Option("The first wait.", "SECONDS", 0.5)]
    rate: Annotated[PositiveFloat | None, Option("The most requests per second.", "N")]
    deadline: Annotated[PositiveFloat | None, Option("For all the asking.", "SECONDS")]


class ThisRun(TypedDict, total=False):
    """This run."""

    repeat: Annotated[
        int, Field(ge=1, le=100), Option("Ask each case N times; the worst counts.", "N", 1)
    ]
    resume: Annotated[bool, Option("Ask only what the newest run lacks.", is_setting=False)]
    label: Annotated[str | None, Option("A name for this run.", "TEXT", is_setting=False)]
    meta: Annotated[
        Mapping[Any, object] | None,
        BeforeValidator(_as_meta),
        Option("Record what was tested.", "KEY=VALUE", is_repeatable=True, is_setting=False),
    ]
    against: Annotated[
        str | Path | None,
        Option("Diff against this run, not the previous.", "RUN", is_setting=False),
    ]


class Connecting(TypedDict, total=False):
    """Where to ask."""

    url: Annotated[SecretStr | None, Option("The base URL, or the full match URL.", "URL")]
    matcher: Annotated[str | None, Option("A Python function in its place.", "MODULE:FUNCTION")]
    token: Annotated[SecretStr | None, Option("Sent as a bearer token.", "TOKEN", flag=None)]
    headers: Annotated[
        Names,
        Option(
            "Never stored or shown.",
            "'NAME: VALUE'",
            (),
            "--header",
            is_repeatable=True,
            is_setting=False,
        ),
    ]
    header_env: Annotated[
        Mapping[str, str],
        BeforeValidator(_from_json),
        Option("Header names, each with the variable of its value.", "TABLE", {}, flag=None),
    ]
    ca_file: Annotated[Path | None, Option("The CAs to trust, as PEM.", "FILE")]


class Starting(TypedDict, total=False):
    """A service of its own."""

    start: Annotated[str | None, Option("A shell command that serves it on $PORT.", "COMMAND")]
    cassette: Annotated[PathName, Option("Gemini's recorded answers.", "DIR", DEFAULT_CASSETTE)]
    record: Annotated[
        bool, Option("Ask Gemini what the cassette lacks. It is paid for.", is_setting=False)
    ]


class Searching(TypedDict, total=False):
    """What the service is asked."""

    repository_id: Annotated[
        tuple[NonNegativeInt, ...],
        BeforeValidator(_as_ids),
        AfterValidator(lambda ids: tuple(sorted(set(ids)))),
        Option("Whose commits to search.", "N", (), is_repeatable=True),
    ]
    protocol: Annotated[ProtocolName, Option("auto, meeting or inline.", "NAME", "auto")]
    meeting_id: Annotated[
        MeetingId | None,
        Option("Match a meeting that exists; write nothing.", "ID"),
    ]


class OnCorpus(TypedDict, total=False):
    """Where the commits are."""

    repo: Annotated[
        Names,
        Option("A clone that holds them. ID=DIR adds WhyLog's id.", "DIR", (), is_repeatable=True),
    ]
    corpus: Annotated[
        str | Path | None,
        PlainValidator(lambda path: _as_path(path) if path != "" else None),
        Option("A fixed list of commits, in place of the live index.", "FILE"),
    ]


class Reading(Place, Filter, Scoring):
    """What every function takes that scores stored answers."""
