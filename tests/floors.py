"""`make floors`: a tour of the commands, with the `matchrun` that is named on the command line."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from openpyxl import Workbook

from tests.support.gemini import FakeGemini
from tests.support.repository import GitRepository
from tests.support.shared import ROOT

MATCHRUN = Path(sys.argv[1]).absolute()
FILES = "--html r.html --junit r.xml --markdown r.md --fixture r.json --trec trec"
TOUR = [
    (0, "--help"),
    (0, "run --help"),
    (2, "run --no-such-flag"),
    (0, "run --sample --helper --label before"),
    (0, "accept"),
    (1, f"run --sample --fail-on-regression --log-json {FILES}"),
    (0, "diff before sample --json"),
    (0, "sweep"),
    (0, "tune"),
    (0, "history"),
    (0, "run --url {url} --repository-id 1 --cases {cases} --verbose"),
    (0, "evaluate --response r.json --cases {cases}"),
    (0, "cases schema"),
    (0, "cases export --cases {cases} --out cases.csv"),
    (0, "cases import cases.csv --out cases.json"),
    (0, "cases import cases.xlsx --out sheet.json"),
    (0, "corpus add --corpus corpus.json --repo repo --repository-id 1"),
    (0, "run --start {start} --corpus corpus.json --repo repo --cases sheet.json --record"),
]

serve = [MATCHRUN, "serve", "--sample", "--port", "0"]
with (
    tempfile.TemporaryDirectory() as folder,
    FakeGemini() as gemini,
    subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
):
    try:
        os.environ |= {"GOOGLE_GEMINI_BASE_URL": gemini.url, "GEMINI_API_KEY": "a-paid-key"}
        workbook, fix = Workbook(), GitRepository(Path(folder, "repo")).commit("retry an upload")
        for row in (["title", "expected_commit_hashes"], ["retry an upload", fix]):
            workbook.active.append(row)
        workbook.save(Path(folder, "cases.xlsx"))
        blanks = {
            "start": f"{sys.executable} {ROOT}/tests/support/small_whylog.py $PORT",
            "url": server.stdout.readline().strip(),
            "cases": ROOT / "cases/sample/cases.json",
        }
        for due, line in TOUR:
            words = [word.format(**blanks) for word in line.split()]
            done = subprocess.run([MATCHRUN, *words], cwd=folder, capture_output=True, text=True)
            if done.returncode != due or "Traceback" in done.stderr:
                sys.exit(f"matchrun {line} exited {done.returncode}, not {due}:\n{done.stderr}")
    finally:
        server.terminate()
print(f"{len(TOUR)} commands work on the oldest versions.")
