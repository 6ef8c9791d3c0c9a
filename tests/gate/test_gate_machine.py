"""Whatever runs, edits and options come between, the gate's verdict is the model's.

No run changes the baseline, the accepted answers always pass, and a regression stays red until it
is fixed or accepted.
"""

import contextlib
import tempfile

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.support.builders import case, commit, write
from tests.support.service import error
from tests.support.staging import Staging

NAMES = ("a", "b", "c")
FIRST, SECOND, LOST = 1, 2, 6
"""The rank of a case's commit. A larger K would find a lost one."""

names = st.sampled_from(NAMES)
other_options = st.sampled_from(
    [
        ("--top-k", 10),
        ("--confidence-threshold", 95),
        ("--repeat", 2),
        ("--fail-on-false-positive",),
    ]
)


def listing(name, rank):
    """Always five commits or more, and each rank has its own confidence, so no doubt applies."""
    others = [commit(n, 95 - n - 2 * rank) for n in range(5)]
    return [*others[: rank - 1], commit(name, 96 - 3 * rank), *others[rank - 1 :]]


def test_the_gate_never_forgets(matchrun, service):
    verdicts = set()

    class Team(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.exits = contextlib.ExitStack()
            self.exits.enter_context(
                contextlib.chdir(self.exits.enter_context(tempfile.TemporaryDirectory()))
            )
            service.commits, service.fault = {}, None
            self.staging = Staging(matchrun, service)
            self.titles = {name: name for name in NAMES}
            self.ranks, self.deleted = dict.fromkeys(NAMES, FIRST), set()
            self.apply()
            self.staging.run()
            self.accept()

        @initialize(name=names)
        def begin_with_a_regression(self, name):
            self.move(name, LOST)

        def teardown(self):
            with self.exits:
                self.run_everything(gated=True, resume=False, then_accept=False)
                self.roll_back_to_the_accepted_answers()

        def apply(self):
            present = [name for name in NAMES if name not in self.deleted]
            self.staging.use_cases(
                case("anchor"), *(case(n, application_title=self.titles[n]) for n in present)
            )
            for name, title in self.titles.items():
                service.commits[title] = listing(name, self.ranks[name])

        def accept(self):
            assert matchrun("accept", "--yes").code == 0
            self.accepted = {n: rank for n, rank in self.ranks.items() if n not in self.deleted}
            self.accepted_titles = dict(self.titles)
            self.baseline = (self.staging.folder / "baseline.json").read_bytes()

        def due(self, asked, anchors):
            held = [n for n in asked if n in self.accepted]
            if not anchors and all(self.accepted[n] == LOST for n in held):
                return 2
            alike = [n for n in held if self.titles[n] == self.accepted_titles[n]]
            return 1 if self.is_worse(alike, anchors) else 2 * self.is_worse(held, anchors)

        def is_worse(self, names, anchors):
            both = [(self.accepted[n], self.ranks[n]) for n in names]
            old, new = (anchors + sum(1 / p[i] for p in both if p[i] != LOST) for i in (0, 1))
            return any(old != LOST == new for old, new in both) or new < 0.95 * old

        @invariant()
        def only_accept_changes_the_baseline(self):
            assert (self.staging.folder / "baseline.json").read_bytes() == self.baseline

        @rule(name=names, rank=st.sampled_from([FIRST, SECOND, LOST]))
        def move(self, name, rank):
            self.ranks[name] = rank
            self.apply()

        @rule(name=names)
        def delete_or_restore(self, name):
            self.deleted ^= {name}
            self.apply()

        @rule(name=names)
        def edit_the_title(self, name):
            self.titles[name] += "!"
            self.apply()

        @rule()
        def roll_back_to_the_accepted_answers(self):
            self.ranks |= self.accepted
            self.deleted -= self.accepted.keys()
            self.apply()
            assert self.staging.gate().code == 0

        @rule(options=other_options)
        def gate_under_other_options(self, options):
            assert self.staging.gate(*options).code == 2

        @rule()
        def try_another_case_file(self):
            service.commits["trial"] = [commit("trial")]
            assert self.staging.run("--cases", write("trial.json", [case("trial")])).code == 0

        @rule(name=names, gated=st.booleans())
        def run_one_case(self, name, gated):
            code = self.staging.run("--case", name, *["--fail-on-regression"] * gated).code
            if name not in self.deleted:
                assert code == (self.due([name], anchors=0) if gated else 0)

        @rule(resume=st.booleans())
        def suffer_an_outage_and_try_to_accept_it(self, resume):
            service.fault = lambda *_: error(503)
            assert self.staging.gate("--retries", 0, *["--resume"] * resume).code == 3
            service.fault = None
            assert matchrun("accept", "--yes").code == 2

        @rule()
        def prune(self):
            assert matchrun("prune", "--keep", 0).code == 0

        @rule(gated=st.booleans(), resume=st.booleans(), then_accept=st.sampled_from([0, 0, 1]))
        def run_everything(self, gated, resume, then_accept):
            code = self.staging.run(*["--fail-on-regression"] * gated, *["--resume"] * resume).code
            lacks_one = any(self.accepted.get(name, LOST) != LOST for name in self.deleted)
            due = 2 if lacks_one else self.due(set(NAMES) - self.deleted, anchors=1)
            assert code == (due if gated else 0)
            verdicts.add(code)
            if then_accept:
                self.accept()

    # No shrinking: each step is a real run, so it would take minutes to report a failure.
    quick = settings(max_examples=10, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(Team, settings=quick)
    assert verdicts == {0, 1, 2}
