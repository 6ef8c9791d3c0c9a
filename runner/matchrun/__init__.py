"""matchrun tells a team whether its commit matcher got better or worse.

    cases = matchrun.read_cases("cases/golden.json")
    report = await matchrun.run(cases, matcher, target="local", fail_on_regression=True)
    assert report.exit_code == 0, report

docs/library.md is the guide. Each name is imported at its first use, so this import is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from matchrun.plumbing.version import __version__ as __version__

if TYPE_CHECKING:
    from matchrun.answers import Query as Query
    from matchrun.answers import Recommendation as Recommendation
    from matchrun.api.accept import accept as accept
    from matchrun.api.cases import export_cases as export_cases
    from matchrun.api.cases import import_backend as import_backend
    from matchrun.api.cases import import_cases as import_cases
    from matchrun.api.cassette import prune_cassette as prune_cassette
    from matchrun.api.compare import compare as compare
    from matchrun.api.corpus import add_to_corpus as add_to_corpus
    from matchrun.api.diff import diff as diff
    from matchrun.api.evaluate import evaluate as evaluate
    from matchrun.api.explain import explain as explain
    from matchrun.api.history import history as history
    from matchrun.api.loading import load_corpus as load_corpus
    from matchrun.api.observe import observe as observe
    from matchrun.api.prune import prune as prune
    from matchrun.api.run import run as run
    from matchrun.api.run import run_sync as run_sync
    from matchrun.api.sweep import sweep as sweep
    from matchrun.api.tune import tune as tune
    from matchrun.cases.case import Case as Case
    from matchrun.cases.reader import read_cases as read_cases
    from matchrun.matchers.failures import TransientError as TransientError
    from matchrun.matchers.whylog.service import WhyLog as WhyLog
    from matchrun.matchers.whylog.started.matcher import StartedWhyLog as StartedWhyLog
    from matchrun.plumbing.errors import MatchrunError as MatchrunError
    from matchrun.reports.report import Report as Report
    from matchrun.scoring.metrics import METRICS as METRICS
    from matchrun.scoring.metrics import Metric as Metric

_HOMES = {
    "Case": "cases.case",
    "read_cases": "cases.reader",
    "import_cases": "api.cases",
    "import_backend": "api.cases",
    "export_cases": "api.cases",
    "add_to_corpus": "api.corpus",
    "load_corpus": "api.loading",
    "Query": "answers",
    "Recommendation": "answers",
    "WhyLog": "matchers.whylog.service",
    "StartedWhyLog": "matchers.whylog.started.matcher",
    "TransientError": "matchers.failures",
    "run": "api.run",
    "run_sync": "api.run",
    "evaluate": "api.evaluate",
    "diff": "api.diff",
    "compare": "api.compare",
    "explain": "api.explain",
    "accept": "api.accept",
    "sweep": "api.sweep",
    "tune": "api.tune",
    "history": "api.history",
    "observe": "api.observe",
    "prune": "api.prune",
    "prune_cassette": "api.cassette",
    "Report": "reports.report",
    "Metric": "scoring.metrics",
    "METRICS": "scoring.metrics",
    "MatchrunError": "plumbing.errors",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # A type checker would take this to mean that any name exists.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'matchrun' has no attribute {name!r}")
        return getattr(import_module(f"matchrun.{_HOMES[name]}"), name)
