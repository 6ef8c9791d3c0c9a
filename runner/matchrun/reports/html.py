"""One page that works offline. Its templates, styles and scripts are in `page/`."""

import base64
import hashlib
import re
from collections.abc import Sequence
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from matchrun.plumbing.text import counted, printable, shorten
from matchrun.reports import figures, wording
from matchrun.reports.charts import charts
from matchrun.reports.findings import remarks
from matchrun.reports.html_cases import BADGES, broken_cases, error_counts, listed_cases
from matchrun.reports.html_chart import Drawing
from matchrun.reports.next_steps import next_steps
from matchrun.reports.notices import notices
from matchrun.reports.report import Report

_SCRIPTS = ("dom.js", "address.js", "search.js", "case.js", "cases.js", "charts.js")
_COMMAND = re.compile(r"`((?:matchrun |--)[^`]*)`")


def render(report: Report) -> str:
    cases = listed_cases(report)
    return render_page(
        "report.html",
        _SCRIPTS,
        title=wording.title(report),
        tone=wording.tone(report),
        headline=wording.headline(report),
        broken=broken_cases(cases),
        errors=error_counts(cases),
        reasons=wording.reasons(report),
        notices=wording.meta_changes(report) + notices(report),
        next_steps=next_steps(report),
        run_name=report.header and report.run.name,
        provenance=wording.provenance(report),
        metrics=figures.metric_table(report),
        old_side=report.leading_diff and report.leading_diff.old.name,
        remarks=figures.significance_lines(report) + remarks(report),
        drawings=[Drawing(chart) for chart in charts(report)],
        tag_headings=figures.summary_headings(),
        tags={tag: figures.summary_cells(s) for tag, s in figures.tag_summaries(report).items()},
        data={"badges": BADGES, "cases": cases},
    )


def render_no_verdict(why: str) -> str:
    return render_page("no_verdict.html", title="no verdict", why=why)


def render_page(template: str, scripts: Sequence[str] = (), **context: object) -> str:
    """The page may run `scripts`, joined into one, and nothing else."""
    environment = _environment()
    sources = (environment.get_template(name).render() for name in scripts)
    script = "\n".join(['"use strict";', *sources])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template)
    return page.render(context, script=script, script_hash=digest if scripts else None)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("matchrun.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "printable": printable,
        "shorten": shorten,
        "counted": counted,
        "split_at_commands": _COMMAND.split,
    }
    environment.globals["link"] = _link
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _link(**view: str) -> str:
    """The address of a case or of a filter, as address.js reads it."""
    return f"#{urlencode(view)}"
