"""The one rule by which any source joins a case file.

What is new is added, and that fills drafts. Where both say something else, the file's version
stays unless the source's is taken, and the difference is listed.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from typing import Any

from matchrun.cases.case import EXPECTED, KEYS, LABEL_KEYS, UNLABELLED, Case, Role
from matchrun.cases.reader import clashes, read_case, sharing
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
from matchrun.plumbing.files import JsonObject, encode, json_line
from matchrun.plumbing.hashes import CommitSet
from matchrun.plumbing.text import normalise, shorten
from matchrun.search.tokens import words

FIRST_SPARE_ID = 1_000_000_000

_ASKED = ("application_title", "application_reasons", "timeline", "meeting_group", "repository_ids")
_KIND_KEYS = {"should_match", "draft"}
_WITH_RULES_OF_THEIR_OWN = {
    *("case_id", "application_id", "tags", "labelled_by", LINKS, MISSED_LINKS),
    *_KIND_KEYS,
    *LABEL_KEYS.values(),
}


class Merge:
    """A case file's entries, as they become, and what there is to say about that."""

    def __init__(self, held: Sequence[Case], entries: Sequence[JsonObject], source: Source) -> None:
        self._held, self._source = held, source
        self.cases, self.entries = list(held), list(entries)
        self.changes: list[str] = []
        self.differences: list[str] = []
        self.notices: list[str] = []
        self.problems: list[str] = []
        self.known = 0
        """How many of the source's cases the file held."""
        self._case_ids = {case.case_id for case in held}
        self._application_ids = {case.application_id for case in held} - {None}

    @property
    def added(self) -> list[Case]:
        return self.cases[len(self._held) :]

    def join(self, offers: Sequence[Offer], taken: Collection[str]) -> None:
        """In the cases with the ids `taken`, the source's version wins."""
        places = _Pairing(self._held, offers, self._source).places
        self.known = len(places)
        for number, place in places.items():
            self._revise(place, offers[number], self._held[place].case_id in taken)
        repositories = {c.meeting_group: c.repository_ids for c in self.cases if c.meeting_group}
        titles = set(map(_title, self._held))
        for offer in (offer for number, offer in enumerate(offers) if number not in places):
            case = offer.case
            if (
                _has_only_its_title(offer)
                and case.application_id is None
                and _title(case) in titles
            ):
                self.problems.append(
                    f"several cases have the title {_shown(_title(case))}; "
                    "give the sheet a column for the id or the meeting"
                )
            self._add(case, repositories.get(case.meeting_group or "", case.repository_ids))
        if supersedes := self._source.supersedes:
            paired = set(places.values())
            gone = (c for at, c in enumerate(self._held) if at not in paired and supersedes(c))
            self.notices += [f"case {c.case_id!r} is no longer there, and stays" for c in gone]
        for place, application_id in spare_ids(self.cases).items():
            self.cases[place] = replace(self.cases[place], application_id=application_id)
            self.entries[place] = self.entries[place] | {"application_id": application_id}
        self.problems += clashes(self.cases)

    def _revise(self, place: int, offer: Offer, is_taken: bool) -> None:
        revision = _Revision(self.cases[place], self.entries[place], offer, self._source, is_taken)
        if offer.case.application_id not in self._application_ids:
            revision.follow_the_id()
            self._application_ids.add(revision.case.application_id)
        revision.merge()
        self.cases[place], self.entries[place] = revision.case, revision.entry
        name = f"case {revision.case.case_id!r}"
        if "case_id" in offer.keys and offer.case.case_id != revision.case.case_id:
            self.notices.append(f"case {offer.case.case_id!r} is the file's {name}")
        self.changes += [f"{name}: {line}" for line in revision.changes]
        self.differences += [f"{name}: {line}" for line in revision.differences]
        self.problems += [f"{name}: {line}" for line in revision.problems]

    def _add(self, case: Case, repository_ids: tuple[int, ...]) -> None:
        if case.case_id in self._case_ids:
            others = (f"{case.case_id}-{number}" for number in count(2))
            case = replace(case, case_id=next(i for i in others if i not in self._case_ids))
        if case.application_id is not None and case.application_id in self._application_ids:
            self.notices.append(
                f"case {case.case_id!r} goes without its application_id {case.application_id}, "
                "which another case has"
            )
            case = replace(case, application_id=None)
        if case.repository_ids != repository_ids:
            self.notices.append(f"case {case.case_id!r} takes the repository_ids of its meeting")
            case = replace(case, repository_ids=repository_ids)
        self._case_ids.add(case.case_id)
        self._application_ids.add(case.application_id)
        self.cases.append(case)
        self.entries.append(case.to_json())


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

    def __init__(self, held: Sequence[Case], offers: Sequence[Offer], source: Source) -> None:
        self._held, self._offers = held, offers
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
        self, held: Case, entry: JsonObject, offer: Offer, source: Source, is_taken: bool
    ) -> None:
        self.case, self.entry, self._held, self._offer = held, entry, held, offer
        self._source, self._is_taken = source, is_taken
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

    def follow_the_id(self) -> None:
        if self._offer.case.application_id is not None:
            is_new = self._is_superseded or self._held.application_id is None
            self._value("application_id", is_new)

    def merge(self) -> None:
        for key in self._offer.keys:
            if key not in _WITH_RULES_OF_THEIR_OWN:
                # Another question would part a labelled case from its accepted answer.
                may_grow = self._held.draft or key not in _ASKED
                self._value(key, may_grow and _value_of(self._held, key) is None)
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
        held, (offered, keys, singly, _) = self._held, self._offer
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
            self._write(changed(self.entry, {"draft": True}))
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
                self._write(changed(self.entry, {note: links}))

    def _settle(
        self, subject: str, here: str, there: str, is_new: bool, change: JsonObject | Judgement
    ) -> None:
        if not (self._is_taken or (is_new and self._is_the_same)):
            self.differences.append(f"{subject} is {here} here, and {there} there")
            return
        self.changes.append(f"{subject} was {here}, and is now {there}")
        if callable(change):
            self._write(judged(self.entry, self.case, change, self._labeller()))
        else:
            self._write(changed(self.entry, change))

    def _labeller(self) -> str:
        """A sheet that comes back still names those who labelled the case before it went."""
        named, held = self._offer.case.labelled_by, self._held.labelled_by
        if named and (self._source.is_the_back_end or with_labeller(held, named) != held):
            return named
        return PurePath(self._source.name).name

    def _write(self, entry: JsonObject) -> None:
        if entry != self.entry:
            case, problems = read_case(entry)
            self.case, self.entry = case or self.case, entry
            self.problems += problems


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
