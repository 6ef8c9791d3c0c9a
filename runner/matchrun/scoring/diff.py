"""The one comparison of two sides. The gate, `diff`, `accept` and every headline use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from matchrun.options import Scoring
from matchrun.plumbing.options import only
from matchrun.runs import Run
from matchrun.scoring.changes import Change, Kind, changes_between
from matchrun.scoring.drift import Drift, Move, drift_of
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.statistics import Flips, Pairs, Resampled, flipped_passes, paired_test
from matchrun.scoring.summary import Summary, summarise


@dataclass(frozen=True)
class Diff:
    old: Run
    new: Run
    options: Scoring
    changes: Sequence[Change]
    max_drop: Mapping[str, float]

    def of_kind(self, kind: Kind) -> list[Change]:
        if kind is Kind.EDITED:
            return [change for change in self.changes if change.edited]
        return [change for change in self.changes if change.kind is kind]

    def gated_ids(self, kind: Kind) -> list[str]:
        """The cases of that kind, outside quarantine."""
        return [change.case.case_id for change in self.of_kind(kind) if change.case.is_gated]

    @cached_property
    def drift(self) -> Drift:
        """A case that changed is left out, or its gain could pay for the matcher's loss."""
        return drift_of((c for c in self.changes if c.is_comparable), self.max_drop)

    @cached_property
    def whole_drift(self) -> Drift:
        """With the cases that were reworded or regrouped."""
        if not any(change.edited or change.regrouped for change in self.changes):
            return self.drift
        return drift_of((c for c in self.changes if not c.outdated), self.max_drop)

    @property
    def drops(self) -> list[Move]:
        """Those of `drift`, and then those that show only once the changed cases count too."""
        drops = {drop.metric: drop for drop in self.drift.drops}
        return [*drops.values(), *(d for d in self.whole_drift.drops if d.metric not in drops)]

    @property
    def slipped(self) -> list[Change]:
        return [c for c in self.changes if c.new and c.case.case_id in self.whole_drift.slipped]

    @property
    def has_gains(self) -> bool:
        return bool(self.drift.gains or self.gated_ids(Kind.FIXED))

    @property
    def has_common_ground(self) -> bool:
        """Whether both sides answered a case outside quarantine."""
        return any(change.pair and change.case.is_gated for change in self.changes)

    @property
    def filtered_out_before(self) -> list[str]:
        """The cases outside quarantine that the old side's filter keeps from being compared."""
        added = [change.case for change in self.of_kind(Kind.ADDED) if change.case.is_gated]
        truly_new = {case.case_id for case in self.old.would_ask(added)}
        return [case.case_id for case in added if case.case_id not in truly_new]

    @cached_property
    def pairs(self) -> Pairs:
        """The cases that were asked alike and answered on both sides."""
        return [pair for change in self.changes if not change.edited and (pair := change.pair)]

    @cached_property
    def old_summary(self) -> Summary:
        return summarise(old for old, _ in self.pairs)

    @cached_property
    def new_summary(self) -> Summary:
        return summarise(new for _, new in self.pairs)

    @cached_property
    def significance(self) -> dict[str, Flips | Resampled]:
        """A paired test of the passes, under `passed`, and of each main rate, under its key."""
        rates = {m.key: paired_test(m, self.pairs) for m in main_metrics() if m.is_rate}
        return {"passed": flipped_passes(self.pairs), **rates}

    @property
    def meta_changes(self) -> dict[str, tuple[str | None, str | None]]:
        old, new = self.old.meta, self.new.meta
        return {k: (old.get(k), new.get(k)) for k in {**old, **new} if old.get(k) != new.get(k)}


def diff_of(
    old: Run, new: Run, options: Scoring, max_drop: Mapping[str, float] | None = None
) -> Diff:
    """Both sides are cut to the smallest K that either of them or `options` has."""
    options = only(Scoring, options)
    options["top_k"] = min(k for k in (options["top_k"], old.top_k, new.top_k) if k)
    changes = list(changes_between(old, new, options))
    return Diff(old, new, options, changes, max_drop or {})
