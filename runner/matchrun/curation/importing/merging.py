"""The one rule by which any source joins a case file.

What is new is added, and that fills drafts. Where both say something else, the file's version
stays unless the source's is taken, and the difference is listed.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from matchrun.cases.case import EXPECTED, KEYS, LABEL_KEYS, UNLABELLED, Case, Role
from matchrun.cases.reader import clashes, sharing
from matchrun.curation.case_files import CaseFile
from matchrun.curation.importing.source import (
    LINKS,
    MISSED_LINKS,
    NOT_RECOMMENDED,
    Offer,
    Source,
    has_links,
    links_of,
)
from matchrun.curation.labels import (
    NO_MATCH_TAG,
    Judgement,
    changed,
    judged,
    kind_of,
    label,
    with_labeller,
)
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, encode, json_line
from matchrun.plumbing.hashes import CommitSet
from matchrun.plumbing.text import counted, normalise, printable, shorten
from matchrun.search.tokens import words

FIRST_SPARE_ID = 1_000_000_000

_ASKED = ("application_title", "application_reasons", "timeline", "meeting_group", "repository_ids")
_KIND_KEYS = {"should_match", "draft"}
_WITH_RULES_OF_THEIR_OWN = {
    *("case_id", "application_id", "tags", "labelled_by", LINKS, MISSED_LINKS),
    *_KIND_KEYS,
    *LABEL_KEYS.values(),
}


@dataclass
class Imported:
    """What an import did to a case file. `str()` gives it as the command prints it."""

    path: Path
    known: int
    """How many of the source's cases the file held already."""
    added: list[Case] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    """Where the source says something else, and the file's version stays."""

    def __str__(self) -> str:
        lines = [f"changed: {line}" for line in self.changes]
        lines += [f"differs: {line}" for line in self.differences]
        drafts = counted(sum(case.draft for case in self.added), "draft")
        summary = f"{self.path}: {counted(len(self.added), 'case')} imported, of which {drafts}."
        if self.known:
            changes = counted(len(self.changes), "change")
            summary += f" {changes} to the {self.known:,} that it held already."
        lines.append(summary)
        if self.differences:
            lines.append(
                f"{counted(len(self.differences), 'difference')} not taken. To take the source's "
                "version, import again with --take ID for a case, or with --take-all."
            )
        return "\n".join(map(printable, lines))


def merge_into(file: CaseFile, source: Source, taken: Collection[str]) -> Imported:
    """In the cases with the ids `taken`, the source's version wins.

    Raises `InputError`, and writes nothing, if the file would not open.
    """
    held = list(file.cases)
    places = _Pairing(held, source).places
    imported, problems = Imported(file.path, known=len(places)), []
    application_ids = {case.application_id for case in held}
    for number, place in places.items():
        revision = _Revision(file, place, source.offers[number], source, taken)
        revision.merge(application_ids)
        name = f"case {revision.case.case_id!r}"
        imported.changes += [f"{name}: {line}" for line in revision.changes]
        imported.differences += [f"{name}: {line}" for line in revision.differences]
        problems += [f"{name}: {line}" for line in revision.problems]

    new = [offer for number, offer in enumerate(source.offers) if number not in places]
    problems += _unclear(new, held)
    _add(file, [offer.case for offer in new], application_ids, source.notices)
    if supersedes := source.supersedes:
        paired = set(places.values())
        gone = (case for at, case in enumerate(held) if at not in paired and supersedes(case))
        source.notices += [f"case {c.case_id!r} is no longer there, and stays" for c in gone]
    for place, application_id in spare_ids(file.cases).items():
        file.put(place, file.entries[place] | {"application_id": application_id})

    if problems := problems + clashes(file.cases):
        raise InputError.listing(file.path, problems)
    file.save()
    for notice in (*source.notices, *(source.speakers.notices() if source.speakers else ())):
        log.warning(f"{source.name}: {notice}")
    imported.added = file.cases[len(held) :]
    return imported


def _unclear(unpaired: Sequence[Offer], held: Sequence[Case]) -> Iterator[str]:
    titles = set(map(_title, held))
    for case in (offer.case for offer in unpaired if _has_only_its_title(offer)):
        if case.application_id is None and _title(case) in titles:
            yield (
                f"several cases have the title {_shown(_title(case))}; "
                "give the sheet a column for the id or the meeting"
            )


def _add(
    file: CaseFile, cases: Sequence[Case], application_ids: set[int | None], notices: list[str]
) -> None:
    """A new case gives way where it would clash with one of the file."""
    case_ids = {case.case_id for case in file.cases}
    repositories = {c.meeting_group: c.repository_ids for c in file.cases if c.meeting_group}
    for case in cases:
        if case.case_id in case_ids:
            others = (f"{case.case_id}-{number}" for number in count(2))
            case = replace(case, case_id=next(each for each in others if each not in case_ids))
        if case.application_id is not None and case.application_id in application_ids:
            notices.append(
                f"case {case.case_id!r} goes without its application_id {case.application_id}, "
                "which another case has"
            )
            case = replace(case, application_id=None)
        of_its_meeting = repositories.get(case.meeting_group or "", case.repository_ids)
        if case.repository_ids != of_its_meeting:
            notices.append(f"case {case.case_id!r} takes the repository_ids of its meeting")
            case = replace(case, repository_ids=of_its_meeting)
        case_ids.add(case.case_id)
        file.add(case)


def spare_ids(cases: Sequence[Case]) -> dict[int, int]:
    """By place, an `application_id` for each case whose title recurs in another meeting.

    A saved response could not tell such cases apart without one.
    """
    taken, spare = {case.application_id for case in cases}, {}
    for places in sharing(range(len(cases)), lambda place: _title(cases[place])):
        repeated = sharing([cases[at] for at in places], lambda case: case.meeting_group)
        in_one_meeting = {group[0].meeting_group for group in repeated}
        for place in places:
            case = cases[place]
            if case.application_id is None and case.meeting_group not in in_one_meeting:
                start = FIRST_SPARE_ID + zlib.crc32(encode(case.case_id)) % FIRST_SPARE_ID
                spare[place] = next(number for number in count(start) if number not in taken)
                taken.add(spare[place])
    return spare


class _Pairing:
    """Which case of the file each offer is, by the surest sign first."""

    def __init__(self, held: Sequence[Case], source: Source) -> None:
        self._held, self._offers = held, source.offers
        self._free = dict(enumerate(held))
        self.places: dict[int, int] = {}
        """The case's place in the file, by the offer's number."""
        supersedes = source.supersedes or (lambda _: False)

        def may_be_one(case: Case, offer: Offer) -> bool:
            ids = {case.application_id, offer.case.application_id} - {None}
            return len(ids) < 2 or supersedes(case)

        if not source.supersedes:  # An analysis numbers its cases anew each time.
            self._by(lambda case: case.case_id)
        self._by(_application)
        self._by(lambda case: (case.meeting_group, _title(case)), may_be_one, in_order=True)
        self._by(_title, lambda _, offer: _has_only_its_title(offer))
        self._by(
            lambda case: case.meeting_group,
            lambda case, offer: supersedes(case) and _is_reworded(case, offer.case),
        )

    def _by(
        self,
        sign: Callable[[Case], Hashable],
        fits: Callable[[Case, Offer], bool] = lambda *_: True,
        *,
        in_order: bool = False,
    ) -> None:
        """Pairs those with one sign that fit: only each other, or else `in_order`."""
        places, numbers = defaultdict(list), defaultdict(list)
        for place, case in self._free.items():
            places[sign(case)].append(place)
        for number, offer in enumerate(self._offers):
            if number not in self.places and (shared := sign(offer.case)) in places:
                numbers[shared].append(number)
        numbers.pop(None, None)
        for shared in numbers:
            pairs = [
                (number, place)
                for number in numbers[shared]
                for place in places[shared]
                if fits(self._held[place], self._offers[number])
            ]
            of_offer, of_case = Counter(n for n, _ in pairs), Counter(p for _, p in pairs)
            for number, place in pairs:
                is_sure = in_order or of_offer[number] == of_case[place] == 1
                if is_sure and number not in self.places and place in self._free:
                    del self._free[place]
                    self.places[number] = place


def _title(case: Case) -> str:
    return normalise(case.application_title)


def _has_only_its_title(offer: Offer) -> bool:
    return "case_id" not in offer.keys and "meeting_group" not in offer.keys


def _application(case: Case) -> tuple[str, int] | None:
    if case.meeting_group is None or case.application_id is None:
        return None
    return case.meeting_group, case.application_id


def _is_reworded(one: Case, other: Case) -> bool:
    """By a shared expected commit, the same reasons, or a title that holds the other's words."""
    fewer, more = sorted((set(words(case.application_title)) for case in (one, other)), key=len)
    reasons = [set(case.question().reasons) for case in (one, other)]
    return (
        any(one.role_of(commit) is EXPECTED for commit in other.expected_commit_hashes)
        or (bool(reasons[0]) and reasons[0] == reasons[1])
        or (len(fewer) > 1 and fewer <= more)
    )


class _Revision:
    """One case of the file, meeting the source's version of it."""

    def __init__(
        self, file: CaseFile, place: int, offer: Offer, source: Source, taken: Collection[str]
    ) -> None:
        self._file, self._place, self._offer, self._source = file, place, offer, source
        self._held = held = file.cases[place]
        """As it was before this import."""
        self._is_taken = held.case_id in taken
        self.changes: list[str] = []
        self.differences: list[str] = []
        self.problems: list[str] = []
        self._is_superseded = bool(source.supersedes and source.supersedes(held))
        # Two files may use one id for two decisions, and then the labels are the other's.
        self._is_the_same = bool(
            source.supersedes
            or _title(held) == _title(offer.case)
            or _is_reworded(held, offer.case)
        )

    @property
    def case(self) -> Case:
        return self._file.cases[self._place]

    def merge(self, application_ids: set[int | None]) -> None:
        """`application_ids` are those in use, which any that the case gains will join."""
        held, offered = self._held, self._offer.case
        if "case_id" in self._offer.keys and offered.case_id != held.case_id:
            self._source.notices.append(
                f"case {offered.case_id!r} is the file's case {held.case_id!r}"
            )
        if offered.application_id is not None and offered.application_id not in application_ids:
            self._value("application_id", self._is_superseded or held.application_id is None)
            application_ids.add(self.case.application_id)
        for key in self._offer.keys:
            if key not in _WITH_RULES_OF_THEIR_OWN:
                # Another question would part a labelled case from its accepted answer.
                may_grow = held.draft or key not in _ASKED
                self._value(key, may_grow and _value_of(held, key) is None)
        self._tags()
        for commit, role, is_new in list(self._labels()):
            self._settle(commit[:7], self.case.role_of(commit), role, is_new, label(commit, role))
        if _KIND_KEYS.union([LABEL_KEYS[EXPECTED]]).intersection(self._offer.keys):
            self._kind()
        if "labelled_by" in self._offer.keys and not self.differences:
            self._labellers()
        self._links()
        if self._source.is_the_back_end:
            missed = map(self.case.role_of, links_of(self.case, MISSED_LINKS))
            self._tag(NOT_RECOMMENDED, is_set=EXPECTED in missed, is_new=True)

    def _value(self, key: str, is_new: bool) -> None:
        here, there = _value_of(self.case, key), _value_of(self._offer.case, key)
        # A sheet that was exported from the file has the speakers that the file has.
        if here != there and (self._is_taken or here != _value_of(self._offer.with_speakers, key)):
            # `repository_id` is the other spelling of that key.
            changes = {key: there} | ({"repository_id": None} if key == "repository_ids" else {})
            self._settle(key, _shown(here), _shown(there), is_new, changes)

    def _tags(self) -> None:
        offered = self._offer.case
        outdated = {NO_MATCH_TAG} if offered.expected_commit_hashes else set()
        # That one follows the links, once they are settled.
        derived = {NOT_RECOMMENDED} if self._source.is_the_back_end else set()
        for tag in offered.tags:
            if tag not in outdated | derived:
                self._tag(tag, is_set=True, is_new=True)
        for tag in self.case.tags if "tags" in self._offer.keys else ():
            self._tag(tag, is_set=tag in offered.tags, is_new=False)

    def _tag(self, tag: str, *, is_set: bool, is_new: bool) -> None:
        if is_set != (tag in self.case.tags):
            tags = [other for other in self.case.tags if other != tag] + [tag] * is_set
            here, there = ("absent", "set") if is_set else ("set", "absent")
            self._settle(f"tag {tag}", here, there, is_new, {"tags": tags or None})

    def _labels(self) -> Iterator[tuple[str, Role, bool]]:
        """Each commit with another role in the source, that role, and whether it is only new."""
        held, (_, offered, keys, singly, _) = self._held, self._offer
        if held.is_labelled_like(offered):
            return
        linked = CommitSet(links_of(held) if self._source.is_the_back_end else ())
        spoken_of = [h for key in LABEL_KEYS.values() if key in keys for h in getattr(held, key)]
        spoken_of += [commit for commit in held.expected_commit_hashes if commit in linked]
        lost = [commit for commit in spoken_of if offered.role_of(commit) is UNLABELLED]
        corrected = set(map(held.role_of, lost))
        for commit in dict.fromkeys(offered.labels):
            here, there = held.role_of(commit), offered.role_of(commit)
            if here is not there:
                # A link that was imported before, and has no label now, lost it on purpose.
                is_new = here is UNLABELLED and commit not in linked
                is_new &= commit in singly or there not in corrected
                yield commit, there, is_new and (held.should_match or there is not EXPECTED)
        for commit in lost:
            if self._is_superseded:  # The back end drops the links of an earlier analysis.
                self.changes.append(f"{commit[:7]} stays expected; the new analysis has no link")
            else:
                yield commit, UNLABELLED, False

    def _kind(self) -> None:
        case, offered = self.case, self._offer.case
        here, there = f"a {kind_of(case)}", f"a {kind_of(offered)}"
        # These follow from the expected commits, whose differences are listed already.
        if here == there or (there == "a match case" and not case.expected_commit_hashes):
            return
        if offered.draft and not offered.expected_commit_hashes and case.expected_commit_hashes:
            return
        if offered.draft and _KIND_KEYS.isdisjoint(self._offer.keys):
            return
        if offered.draft and self._held.draft:
            self.changes.append("it stays a draft, until its `draft` is cleared there")
            self._write({"draft": True})
            return
        changes: JsonObject = {"draft": offered.draft or None, "should_match": offered.should_match}
        if not offered.should_match:
            changes[LABEL_KEYS[EXPECTED]] = None
        is_new = self._held.draft and (offered.should_match or not case.expected_commit_hashes)
        self._settle("it", here, there, is_new, lambda _: dict(changes))

    def _labellers(self) -> None:
        if named := self._offer.case.labelled_by:
            here, there = self.case.labelled_by, with_labeller(self.case.labelled_by, named)
            if here != there:
                self._settle(
                    "labelled_by", _shown(here), _shown(there), True, {"labelled_by": there}
                )

    def _links(self) -> None:
        """The record by which the next import tells a new link from one that it has seen."""
        offered = self._offer.case
        for note in (LINKS, MISSED_LINKS):
            if has_links(offered, note):
                earlier = links_of(self._held, note)
                if note == LINKS and self._source.is_the_back_end:
                    still = (h for h in earlier if self.case.role_of(h) is EXPECTED)
                    earlier = [] if self._is_superseded else list(still)
                links = list(dict.fromkeys([*earlier, *links_of(offered, note)]))
                self._write({note: links})

    def _settle(
        self, subject: str, here: str, there: str, is_new: bool, change: JsonObject | Judgement
    ) -> None:
        if not (self._is_taken or (is_new and self._is_the_same)):
            self.differences.append(f"{subject} is {here} here, and {there} there")
            return
        self.changes.append(f"{subject} was {here}, and is now {there}")
        self._write(change)

    def _labeller(self) -> str:
        """A sheet that comes back still names those who labelled the case before it went."""
        named, held = self._offer.case.labelled_by, self._held.labelled_by
        return named if named and with_labeller(held, named) != held else self._source.labeller

    def _write(self, change: JsonObject | Judgement) -> None:
        entry = self._file.entries[self._place]
        if callable(change):
            entry = judged(entry, self.case, change, self._labeller())
        else:
            entry = changed(entry, change)
        self.problems += self._file.put(self._place, entry)


def _value_of(case: Case, key: str) -> Any:
    """In the form in which it is compared. None if it is empty."""
    if key == "application_title":
        return _title(case)
    if key == "application_reasons":
        return case.question().reasons or None
    value = getattr(case, key) if key in KEYS else (case.notes or {}).get(key)
    return None if value == () else value


def _shown(value: Any) -> str:
    return "empty" if value is None else shorten(json_line(value).decode(), 120)
