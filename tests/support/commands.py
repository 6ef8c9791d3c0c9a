import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from matchrun.cli.main import invoke
from tests.support.shared import ROOT
from tests.support.warm import warm_venv


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Matchrun:
    """Calling it runs a command in this process, which is quick; `process` starts a real one."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        self._capsys.readouterr()
        code = invoke([str(argument) for argument in arguments])
        result = Result(code, *self._capsys.readouterr())
        assert "Traceback" not in result.err, result.err
        return result

    def start(self, *arguments, env=None, cold=False, **options):
        """It is a warm fork, unless the test needs its id or sets how the interpreter starts."""
        is_cold = cold or "preexec_fn" in options or any(n.startswith("PYTHON") for n in env or ())
        program = [sys.executable, "-m", "matchrun"] if is_cold else [warm_venv() / "bin/matchrun"]
        return subprocess.Popen(
            [*program, *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": str(ROOT / "runner")} | (env or {}),
            encoding="utf-8",
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            | options,
        )

    def process(self, *arguments, **options):
        return finish(self.start(*arguments, **options))


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    return Result(process.returncode, out, err)


def wait_until(condition):
    """The bound only keeps a broken test from hanging."""
    for _ in range(30_000):
        if condition():
            return
        time.sleep(0.002)
    raise AssertionError("the condition never held")


def everything_written(*results):
    files = [path.read_text("utf-8") for path in Path().rglob("*") if path.is_file()]
    return "".join(files + [result.out + result.err for result in results])
