from pathlib import Path

import pytest

from tests.support.builders import write


@pytest.fixture
def train(matchrun):
    """Runs `study train` on a CSV file's text, and on a plan's keys if there are any."""

    def train(table, plan=None, out="study"):
        Path("table.csv").write_text(table, "utf-8")
        flags = ("--plan", write("plan.json", plan)) if plan else ()
        return matchrun("study", "train", "--observations", "table.csv", "--out", out, *flags)

    return train
