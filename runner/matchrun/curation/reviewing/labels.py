"""What a judgement does to a case, and saving it so that it can be undone."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from matchrun.cases.case import LABEL_KEYS, Case, Role
from matchrun.cases.reader import case_entries, read_cases
from matchrun.cases.values import canonical_tag
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, pretty_json, read_json, write_text
from matchrun.plumbing.hashes import same_commit

NO_MATCH_TAG = "no_match"

Judgement = Callable[[Case], JsonObject]
"""Gives the keys of a case that change, with None for one that goes."""


def label(commit: str, role: Role) -> Judgement:
    """
    Give a commit a role in place of any that it had. `Role.UNLABELLED` only takes that away.

    An expected commit makes a match case, and a match case that loses its last becomes a draft.
    """

    def judge(case: Case) -> JsonObject:
        if case.role_of(commit) is role and not (case.draft and role is Role.EXPECTED):
            return {}
        changes: JsonObject = {}
        for each, key in LABEL_KEYS.items():
            held = list(getattr(case, key))
            kept = [other for other in held if not same_commit(other, commit)]
            if (wanted := [*kept, commit] if each is role else kept) != held:
                changes[key] = wanted or None
        if role is Role.EXPECTED:
            return changes | _as_match_case(case)
        lost_its_answer = changes.get(LABEL_KEYS[Role.EXPECTED], ()) is None
        return changes | ({"draft": True} if lost_its_answer else {})

    return judge


def make_match_case(case: Case) -> JsonObject:
    if not case.expected_commit_hashes:
        raise InputError("A match case needs an expected commit: press c to name one.")
    return _as_match_case(case)


def make_no_match_case(case: Case) -> JsonObject:
    if case.expected_commit_hashes:
        raise InputError("The case has an expected commit: press l to relabel it first.")
    return {"should_match": False, "draft": None} if case.draft else {}


def _as_match_case(case: Case) -> JsonObject:
    return ({"draft": None} if case.draft else {}) | (
        {} if case.should_match else {"should_match": True}
    )


class Edit(NamedTuple):
    """One case's entry in the file, before and after."""

    case_id: str
    before: JsonObject
    after: JsonObject


class CaseFile:
    """A case file under review. It is read again for each edit, to keep those made meanwhile."""

    def __init__(self, path: Path, labeller: str) -> None:
        self.path, self._labeller = path, labeller
        self.cases = {case.case_id: case for case in read_cases(path)}
        """By id, as the reviewer sees them."""

    def apply(self, case_id: str, judgement: Judgement) -> Edit | None:
        """None if nothing changes. Raises `InputError` if the case is no longer what was shown."""

        def judged(case: Case, entry: JsonObject) -> JsonObject:
            if not (changes := judgement(case)):
                return entry
            changes["labelled_by"] = _with_labeller(case.labelled_by, self._labeller)
            if changes.get("should_match") and NO_MATCH_TAG in case.tags:
                tags = entry["tags"] if isinstance(entry["tags"], list) else [entry["tags"]]
                changes["tags"] = [tag for tag in tags if canonical_tag(str(tag)) != NO_MATCH_TAG]
            gone = {key for key, value in changes.items() if value is None}
            return {key: value for key, value in (entry | changes).items() if key not in gone}

        return self._rewrite(case_id, judged)

    def undo(self, edit: Edit) -> None:
        """Raises `InputError` if someone has edited the case since."""

        def restored(_: Case, entry: JsonObject) -> JsonObject:
            if entry != edit.after:
                raise InputError(f"The case {edit.case_id!r} was edited since, so it stays.")
            return edit.before

        self._rewrite(edit.case_id, restored)

    def _rewrite(
        self, case_id: str, change: Callable[[Case, JsonObject], JsonObject]
    ) -> Edit | None:
        cases, document = read_cases(self.path), read_json(self.path)
        place = next((n for n, case in enumerate(cases) if case.case_id == case_id), None)
        if place is None or not cases[place].asks_the_same_as(self.cases[case_id]):
            raise InputError(f"The case {case_id!r} was reworded or removed, so nothing is saved.")
        entries = case_entries(document, self.path)
        edit = Edit(case_id, entries[place], change(cases[place], entries[place]))
        if edit.after == edit.before:
            self.cases[case_id] = cases[place]
            return None
        entries[place] = edit.after
        write_text(self.path, pretty_json(document))
        self.cases[case_id] = read_cases(self.path)[place]
        return edit


def _with_labeller(labelled_by: str | None, labeller: str) -> str:
    """Whoever chose the case's other labels stays named."""
    if not labelled_by or f", {labeller}, " in f", {labelled_by}, ":
        return labelled_by or labeller
    return f"{labelled_by}, {labeller}"
