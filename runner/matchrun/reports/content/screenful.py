"""The part of a report that fits one screen, for the terminal, a mail and a comment.

Each piece is offered in versions, from the briefest to the fullest, and each version has a `Need`.
They are taken in the order of need, while the format's lines for them still fit.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from math import ceil
from typing import NamedTuple

from matchrun.plumbing.console import unstyled
from matchrun.plumbing.text import clip, printable, width
from matchrun.reports.content import figures
from matchrun.reports.content.cases import Line
from matchrun.reports.content.figures import Table
from matchrun.reports.content.groups import Cases, Group
from matchrun.reports.content.overview import Sentence, overview
from matchrun.reports.content.result import Result

ROWS, COLUMNS = 50, 80

_SENTENCE_COLUMNS = 5 * COLUMNS
_ID_LENGTH = 70
_AND_MORE = len("    and 1,000 more")
_MOST_TAG_COLUMNS = 4


class Headline(NamedTuple):
    title: str
    tone: str
    text: str


class Remarks(NamedTuple):
    tone: str
    sentences: Sequence[Sentence]


class Told(NamedTuple):
    name: str
    title: str
    lines: Sequence[Line]


class Listing(NamedTuple):
    """A group of cases."""

    heading: str
    tone: str
    told: Sequence[Told]
    named: Sequence[str]
    """The others, or as many as fit a line."""
    more: int
    is_one_line: bool

    def rest(self, quote: Callable[[str], str] = str) -> str:
        more = f" and {self.more:,} more" if self.more and self.named else ""
        return ", ".join(map(quote, self.named)) + more


Piece = Headline | Remarks | Listing | Table


class Need(IntEnum):
    VERDICT = auto()
    FINDINGS = auto()
    WORST_CASES = auto()
    CONTEXT = auto()
    MORE_TROUBLE = auto()
    DETAIL = auto()
    MORE_DETAIL = auto()
    IF_THERE_IS_ROOM = auto()


class _Version(NamedTuple):
    need: Need
    piece: Piece
    is_whole: bool = True


_Offer = list[_Version]


@dataclass
class _Slot:
    fuller: _Offer
    """The versions that are not taken yet."""
    lines: Sequence[str] = ()
    is_whole: bool = False


_THE_REST = Remarks("faint", [Sentence("The rest is in --json and --html.")])


def screenful(
    result: Result,
    lay_out: Callable[[Piece], Sequence[str]],
    columns: int = COLUMNS,
    *,
    is_mail: bool = False,
) -> list[str]:
    """The lines that `lay_out` gave, with a blank one between paragraphs."""
    paragraphs = [
        [_Slot(offer) for offer in offers if offer]
        for offers in _paragraphs(result, is_mail=is_mail)
    ]
    slots = [slot for paragraph in paragraphs for slot in paragraph]
    blank_rows = sum(map(bool, paragraphs[:-1]))
    room = ROWS - blank_rows - _rows(lay_out(_THE_REST), columns)
    for need in (need for need in Need if need <= Need.MORE_TROUBLE or not is_mail):
        for slot in slots:
            while slot.fuller and slot.fuller[0].need <= need:
                lines = lay_out(slot.fuller[0].piece)
                if (growth := _rows(lines, columns) - _rows(slot.lines, columns)) > room:
                    break
                slot.lines, slot.is_whole = lines, slot.fuller.pop(0).is_whole
                room -= growth
    laid = [[line for slot in paragraph for line in slot.lines] for paragraph in paragraphs]
    if not all(slot.is_whole for slot in slots):
        laid[-1] += lay_out(_THE_REST)
    return [line for paragraph in laid if paragraph for line in ("", *paragraph)][1:]


def _rows(lines: Sequence[str], columns: int) -> int:
    """A line that is wrapped at its words leaves a ragged edge, so it is counted as narrower."""
    widths = (width(unstyled(line)) for line in lines)
    return sum(1 if wide <= columns else ceil(wide / (columns - 8)) for wide in widths)


def _paragraphs(result: Result, *, is_mail: bool) -> Iterator[list[_Offer]]:
    said, cases = overview(result), Cases(result)
    trouble = [group for group in cases.groups if group.is_trouble]
    worst = next((group for group in trouble if group.is_spelt_out and group.own), None)
    headline = Headline(said.title, said.tone, _clipped(said.headline))
    yield [
        [_Version(Need.VERDICT, headline)],
        _remarks("warn", said.causes, {Need.VERDICT: 2, Need.CONTEXT: 4}),
        *(_listing(cases, group, _room_for(group, is_worst=group is worst)) for group in trouble),
    ]
    yield [_remarks("plain", said.next_steps, {Need.VERDICT: 1, Need.CONTEXT: 3})]
    footer = [Sentence(f"Snapshot: {result.run.path}")] if result.header else []
    if not is_mail:
        yield [
            *(_listing(cases, g, _room_for(g)) for g in cases.groups if not g.is_trouble),
            _remarks("warn", said.notices, {Need.CONTEXT: 1, Need.DETAIL: 3}),
        ]
        metrics = figures.metric_table(result)
        test = [Sentence(line) for line in figures.significance(result, most=1)]
        yield [
            _table(metrics, {Need.CONTEXT: 3, Need.DETAIL: 6, Need.MORE_DETAIL: ROWS}),
            _remarks("plain", test, {Need.CONTEXT: 1}),
        ]
        tags = figures.tag_table(result, most_rows=ROWS, most_columns=_MOST_TAG_COLUMNS)
        yield [_table(tags, {Need.DETAIL: 3, Need.IF_THERE_IS_ROOM: 12})]
        footer += [Sentence(said.provenance)] if result.header else []
    yield [_remarks("faint", footer, {Need.CONTEXT: 1, Need.MORE_DETAIL: 2})]


def _room_for(group: Group, *, is_worst: bool = False) -> dict[Need, int]:
    """How many of its cases are spelt out at each need."""
    if group.says_it_all:
        return {Need.FINDINGS if group.is_trouble else Need.DETAIL: 0}
    if not group.is_trouble:
        return {Need.DETAIL: 0, Need.IF_THERE_IS_ROOM: 5}
    first = {Need.WORST_CASES: 6} if is_worst else {Need.MORE_TROUBLE: 2}
    return {Need.FINDINGS: 0, **first, Need.MORE_DETAIL: 12}


def _steps(room: dict[Need, int], first: int, total: int) -> Iterator[tuple[Need, int]]:
    """Each count from `first` that `room` allows, with the need at which it does."""
    for count in range(first, min(total, max(room.values())) + 1):
        yield next(need for need, most in room.items() if count <= most), count


def _remarks(tone: str, sentences: Sequence[Sentence], room: dict[Need, int]) -> _Offer:
    short = [Sentence(_clipped(text), printable(command)) for text, command in sentences[:ROWS]]
    return [
        _Version(need, Remarks(tone, short[:count]), count == len(sentences))
        for need, count in _steps(room | {Need.IF_THERE_IS_ROOM: ROWS}, 1, len(sentences))
    ]


def _table(table: Table | None, room: dict[Need, int]) -> _Offer:
    if table is None:
        return []
    steps = _steps(room, 1, len(table.rows))
    return [_Version(need, table.cut_to(count), count == table.total) for need, count in steps]


def _listing(cases: Cases, group: Group, room: dict[Need, int]) -> _Offer:
    told = []
    for case_id in group.own[: max(room.values())]:
        title = printable(cases.case(case_id).application_title)
        told.append(Told(cases.name(case_id, _ID_LENGTH), title, cases.why(case_id, group.badge)))

    def version(need: Need, count: int, most_lines: int) -> _Version:
        shown = [case._replace(lines=case.lines[:most_lines]) for case in told[:count]]
        heading, others = _clipped(group.caption), group.own[count:]
        is_one_line = not (group.is_trouble or shown)
        named = _names(cases, others, COLUMNS - _AND_MORE - width(heading) * is_one_line)
        more = len(group.own if group.is_spelt_out else group.case_ids) - count - len(named)
        listing = Listing(heading, group.tone, shown, named, more, is_one_line)
        return _Version(need, listing, len(named) == len(others))

    offer = [version(need, count, 1) for need, count in _steps(room, 0, len(told))]
    return [*offer, version(Need.IF_THERE_IS_ROOM, len(told), 3)] if told else offer


def _names(cases: Cases, case_ids: Sequence[str], columns: int) -> list[str]:
    """As many as fit, though at least one."""
    names: list[str] = []
    for name in (cases.name(case_id, _ID_LENGTH) for case_id in case_ids):
        columns -= width(name) + len("``, ")
        if names and columns < 0:
            break
        names.append(name)
    return names


def to_the_edge(start: str, text: str, columns: int = COLUMNS) -> str:
    """As much of `text` as fits the row after `start` and a gap, if that is worth reading."""
    left = columns - width(start) - 3
    return clip(text, left) if left >= min(width(text), 8) else ""


def _clipped(text: str) -> str:
    return clip(printable(text), _SENTENCE_COLUMNS)
