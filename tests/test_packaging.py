import subprocess
import sys

import pytest

from tests.support.shared import ROOT


@pytest.mark.parametrize("source", [str(ROOT), f"git+{ROOT.as_uri()}"], ids=["folder", "git"])
def test_an_installed_copy_runs_the_sample_in_an_empty_folder(tmp_path, source):
    if source.startswith("git+") and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    offline = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True
    )

    def run(*command):
        env = {"PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=empty, env=env, check=True, capture_output=True).stdout

    assert str(site).encode() in run(
        sys.executable, "-c", "import matchrun; print(matchrun.__file__)"
    )
    assert b"cases pass" in run(site / "bin/matchrun", "run", "--sample", "--html", "r.html")
    assert (site / "matchrun/bundled/schema.json").exists()
