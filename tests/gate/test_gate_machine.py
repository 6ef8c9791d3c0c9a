"""No sequence of runs, edits and options turns a regression green without a fix or an accept."""

import contextlib
import tempfile

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support.builders import case, commit
from tests.support.service import error
from tests.support.staging import Staging

NAMES = ("a", "b", "c")
names = st.sampled_from(NAMES)
other_options = st.sampled_from(
    [
        ("--top-k", 10),
        ("--confidence-threshold", 95),
        ("--repeat", 2),
        ("--fail-on-false-positive",),
    ]
)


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
            self.staging.start_baseline()
            self.titles = {name: name for name in NAMES}
            self.guarded, self.broken, self.deleted = set(NAMES), set(), set()

        @initialize(name=names)
        def begin_with_a_regression(self, name):
            self.break_or_fix(name)

        def teardown(self):
            with self.exits:
                self.run_everything(gated=True, resume=False, then_accept=False)

        def apply(self):
            present = [name for name in NAMES if name not in self.deleted]
            self.staging.use_cases(
                case("anchor"), *(case(n, application_title=self.titles[n]) for n in present)
            )
            for name, title in self.titles.items():
                # A broken case's commit sinks to rank 6, where a larger K would find it.
                ahead = [commit(n) for n in range(5)] if name in self.broken else []
                service.commits[title] = [*ahead, commit(name)]

        @rule(name=names)
        def break_or_fix(self, name):
            self.broken ^= {name}
            self.apply()

        @rule(name=names)
        def delete_or_restore(self, name):
            self.deleted ^= {name}
            self.apply()

        @rule(name=names)
        def edit_the_title(self, name):
            self.titles[name] += "!"
            self.apply()

        @rule(options=other_options)
        def gate_under_other_options(self, options):
            assert self.staging.gate(*options).code == 2

        @rule(name=names, gated=st.booleans())
        def run_one_case(self, name, gated):
            code = self.staging.run("--case", name, *["--fail-on-regression"] * gated).code
            if name not in self.deleted:
                assert code == (gated and name in self.guarded & self.broken)
                self.guarded |= {name} - self.broken

        @rule(resume=st.booleans())
        def suffer_an_outage_and_accept_it(self, resume):
            service.fault = lambda *_: error(503)
            assert self.staging.gate("--retries", 0, *["--resume"] * resume).code == 3
            service.fault = None
            # The outage's snapshot still says which cases the file no longer has.
            assert matchrun("accept", "--yes").code == 0
            self.guarded -= self.deleted

        @rule()
        def prune(self):
            assert matchrun("prune", "--keep", 0).code == 0

        @rule(gated=st.booleans(), resume=st.booleans(), then_accept=st.sampled_from([0, 0, 0, 1]))
        def run_everything(self, gated, resume, then_accept):
            code = self.staging.run(*["--fail-on-regression"] * gated, *["--resume"] * resume).code
            due = 2 if self.guarded & self.deleted else 1 if self.guarded & self.broken else 0
            assert code == (due if gated else 0)
            verdicts.add(code)
            self.guarded |= set(NAMES) - self.broken - self.deleted
            if then_accept:
                assert matchrun("accept", "--yes").code == 0
                self.guarded -= self.broken | self.deleted

    # No shrinking: each step is a real run, so it would take minutes to report a failure.
    quick = settings(max_examples=25, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(Team, settings=quick)
    assert verdicts == {0, 1, 2}
