"""What a judgement does to a case."""

from collections.abc import Callable

from matchrun.cases.case import LABEL_KEYS, Case, Role
from matchrun.cases.values import canonical_tag
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.hashes import same_commit

NO_MATCH_TAG = "no_match"

Judgement = Callable[[Case], JsonObject]
"""Gives the keys of a case that change, with None for one that goes."""


def kind_of(case: Case) -> str:
    return "draft" if case.draft else "match case" if case.should_match else "no-match case"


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


def judged(entry: JsonObject, case: Case, judgement: Judgement, labeller: str) -> JsonObject:
    """The entry of `case` in its file, with the judgement made and signed."""
    if not (changes := judgement(case)):
        return entry
    changes["labelled_by"] = with_labeller(case.labelled_by, labeller)
    if changes.get("should_match") and NO_MATCH_TAG in case.tags:
        tags = entry["tags"] if isinstance(entry["tags"], list | tuple) else [entry["tags"]]
        changes["tags"] = [tag for tag in tags if canonical_tag(str(tag)) != NO_MATCH_TAG]
    return changed(entry, changes)


def changed(entry: JsonObject, changes: JsonObject) -> JsonObject:
    """A key that changes to None goes."""
    gone = {key for key, value in changes.items() if value is None}
    return {key: value for key, value in (entry | changes).items() if key not in gone}


def with_labeller(labelled_by: str | None, labeller: str) -> str:
    """Whoever chose the case's other labels stays named."""
    names = f"{labelled_by or labeller}, {labeller}".split(", ")
    return ", ".join(dict.fromkeys(names))
