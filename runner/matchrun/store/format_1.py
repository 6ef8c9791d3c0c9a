"""Reading snapshots of format 1 as today's."""

from matchrun.plumbing.files import JsonObject

CASE_KEYS = frozenset(
    {
        "case_id",
        "application_title",
        "application_reasons",
        "application_id",
        "expected_commit_hashes",
        "accepted_commit_hashes",
        "distractor_commit_hashes",
        "should_match",
        "tags",
        "timeline",
    }
)
"""Any other key was a note when the run was made, even one that means something today."""


def closing_with_divisors(closing: JsonObject) -> JsonObject:
    """Format 1 did not store them, but they follow from its summary."""
    summary = closing["summary"]
    precision, wrong = summary["precision_at_k"], summary["false_positive_count"]
    divisors = {
        "recall_at_k": summary["match_cases"],
        "precision_at_k": round(wrong / (1 - precision)) if precision < 1 else 1,
        "mean_reciprocal_rank": summary["match_cases"],
        "no_match_accuracy": summary["no_match_cases"],
        "false_positive_count": 0,
        "high_confidence_false_positive_count": 0,
        "distractor_hit_count": 0,
    }
    return closing | {"divisors": divisors}
