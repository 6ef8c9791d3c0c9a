"""`matchrun init`."""

from matchrun.api.init import init
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit_lines
from matchrun.store.protection import SETTINGS_FILE


def command() -> None:
    """Write a first matchrun.toml, a case file and an ignore rule. Nothing is overwritten."""
    settings = load_settings({})
    started = init(cases=settings["cases"], results=settings["results"])
    steps = {
        SETTINGS_FILE: f"Put your service's URL and repository id in {SETTINGS_FILE}.",
        started.case_file: f"Put your own decisions and their commits in {started.case_file}.",
    }
    emit_lines(
        [
            *(f"Wrote {path}" for path in started.written),
            *(f"Kept {path}, which was there already" for path in started.kept),
            "",
            *(step for path, step in steps.items() if path in started.written),
            "`matchrun run` asks the service, and `matchrun accept` makes a good run the baseline.",
        ]
    )
