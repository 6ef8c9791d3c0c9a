"""A review in progress: which card is shown, and what each key does to it."""

import getpass
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from matchrun.cases.case import Case, Role
from matchrun.commits.clones import Clones
from matchrun.commits.git import user_name
from matchrun.commits.lookup import read_details
from matchrun.curation import labels
from matchrun.curation.case_files import CaseFile
from matchrun.curation.labels import Judgement
from matchrun.curation.references import read_reference
from matchrun.curation.reviewing.pool import Card, labelled_cards, shows
from matchrun.plumbing.errors import InputError, MatchrunError
from matchrun.plumbing.files import JsonObject

ROLE_OF_KEY = {
    "e": Role.EXPECTED,
    "a": Role.ACCEPTED,
    "d": Role.DISTRACTOR,
    "w": Role.WRONG,
    "x": Role.UNLABELLED,
}


class Mode(Enum):
    JUDGING = auto()
    CONFIRMING = auto()
    """`e` was pressed on a no-match case."""
    NAMING = auto()
    """A commit is being typed."""
    HELP = auto()
    QUIT = auto()


class _Edit(NamedTuple):
    """A card, and its case's entry in the file before and after it was judged."""

    card: Card
    before: JsonObject
    after: JsonObject


class Session:
    """Every judgement is in the file before the next card is shown."""

    def __init__(
        self,
        path: Path,
        cases: Sequence[Case],
        cards: Sequence[Card],
        clones: Clones,
        labeller: str | None,
    ) -> None:
        """The labeller defaults to git's user, and then to the login name."""
        self.path, self.cards, self.clones = path, list(cards), clones
        self._labeller = (labeller or "").strip() or user_name(path.parent) or getpass.getuser()
        self.cases = {case.case_id: case for case in cases}
        """By id, as the reviewer sees them."""
        self.details = lru_cache(maxsize=64)(partial(read_details, clones))
        self.position, self.mode = 0, Mode.JUDGING
        self.message, self.shows_ranks = "", False
        self._edits: list[_Edit] = []

    @property
    def card(self) -> Card | None:
        """None past the last card, where a judgement can still be undone."""
        return self.cards[self.position] if self.position < len(self.cards) else None

    def case_of(self, card: Card) -> Case:
        return self.cases[card.case_id]

    @property
    def saved(self) -> int:
        return len(self._edits)

    def press(self, key: str) -> None:
        mode, self.mode, self.message = self.mode, Mode.JUDGING, ""
        try:
            if key == "q":
                self.mode = Mode.QUIT
            elif mode is Mode.CONFIRMING:
                self._confirm(key == "y")
            elif mode is Mode.JUDGING:
                self._act_on(key)
        except MatchrunError as error:
            self.message = str(error)

    def name_commit(self, written: str) -> None:
        """Show the commit that the reviewer typed, to be judged like any other."""
        self.mode = Mode.JUDGING
        try:
            if self.card and written.strip():
                commit = read_reference(written.strip(), self.clones)
                self._bring_up([Card(self.card.case_id, commit)])
        except ValueError as error:
            self.message = str(error)

    def _act_on(self, key: str) -> None:
        match key:
            case "s" | "right":
                self._step(+1)
            case "p" | "left":
                self._step(-1)
            case "u":
                self._undo()
            case "r":
                self.shows_ranks = not self.shows_ranks
            case "?" | "h":
                self.mode = Mode.HELP
            case _ if self.card:
                self._judge(key, self.card)

    def _judge(self, key: str, card: Card) -> None:
        case = self.case_of(card)
        if key == "e" and card.commit and not case.should_match:
            self.mode = Mode.CONFIRMING
        elif key in ROLE_OF_KEY and card.commit:
            self._label(card, ROLE_OF_KEY[key])
        elif key in ("m", "n"):
            self._save(card, labels.make_match_case if key == "m" else labels.make_no_match_case)
            self.message = f"{case.case_id} is a {'match' if key == 'm' else 'no-match'} case."
            self._step(0)
        elif key == "c":
            self.mode = Mode.NAMING
        elif key == "l" and case.labels:
            self._bring_up(labelled_cards(case))
        else:
            self.message = "That key does nothing here. Press ? for help."

    def _confirm(self, confirmed: bool) -> None:
        if confirmed and self.card:
            self._label(self.card, Role.EXPECTED)
        else:
            self.message = "It stays a no-match case."

    def _label(self, card: Card, role: Role) -> None:
        commit, was = card.commit or "", self.case_of(card)
        self._save(card, labels.label(commit, role))
        self.message = f"{commit[:7]}: {role}."
        now = self.case_of(card)
        if now.draft and not was.draft:
            self.message += f" {now.case_id} has no expected commit left, so it is a draft."
            self._end_with_a_decision(now.case_id)
        elif (was.draft, was.should_match) != (now.draft, now.should_match):
            self.message += f" {now.case_id} is a match case now."
        self._step(+1)

    def _save(self, card: Card, judgement: Judgement) -> None:
        file, place = self._reopened(card)
        before = file.entries[place]
        after = labels.judged(before, file.cases[place], judgement, self._labeller)
        self._write(file, place, after)
        if after != before:
            self._edits.append(_Edit(card, before, after))

    def _undo(self) -> None:
        if not self._edits:
            raise InputError("There is nothing to undo.")
        card, before, after = self._edits[-1]
        file, place = self._reopened(card)
        if file.entries[place] != after:
            raise InputError(f"The case {card.case_id!r} was edited since, so it stays.")
        self._write(file, place, before)
        self._edits.pop()
        self.position, self.message = self.cards.index(card), "Undone."

    def _reopened(self, card: Card) -> tuple[CaseFile, int]:
        """The file with the edits that others made meanwhile, and the case's place in it."""
        file, shown = CaseFile(self.path), self.case_of(card)
        for place, case in enumerate(file.cases):
            if case.case_id == shown.case_id and case.asks_the_same_as(shown):
                return file, place
        raise InputError(f"The case {card.case_id!r} was reworded or removed, so nothing is saved.")

    def _write(self, file: CaseFile, place: int, entry: JsonObject) -> None:
        if problems := file.put(place, entry):
            raise InputError.listing(file.path, problems)
        file.save()
        self.cases[file.cases[place].case_id] = file.cases[place]

    def _step(self, by: int) -> None:
        """Move on or back, past the card of a draft that has been decided."""
        places = range(self.position + by, -1 if by < 0 else len(self.cards), by or 1)
        due = (n for n in places if self.cards[n].commit or self.case_of(self.cards[n]).draft)
        self.position = next(due, self.position if by < 0 else len(self.cards))

    def _bring_up(self, wanted: Sequence[Card]) -> None:
        """Put cards next in line. One that exists is moved, and so keeps its placings."""
        for new in reversed(wanted):
            same = (
                c for c in self.cards if c.case_id == new.case_id and shows(c, new.commit or "")
            )
            if (card := next(same, new)) in self.cards:
                self.position -= self.cards.index(card) < self.position
                self.cards.remove(card)
            self.cards.insert(self.position, card)

    def _end_with_a_decision(self, case_id: str) -> None:
        if all(card.commit for card in self.cards if card.case_id == case_id):
            last = max(n for n, card in enumerate(self.cards) if card.case_id == case_id)
            self.cards.insert(last + 1, Card(case_id))
