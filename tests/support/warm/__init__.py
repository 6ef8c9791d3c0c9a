"""Real matchrun processes that skip the imports, which are most of a short command's time.

`server.py` imports matchrun once, and forks it for each `client.py` that calls. The fork gets the
client's arguments, streams, folder, environment and signals, and the client gets its exit code.
"""

import atexit
import os
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support.shared import ROOT

HERE = Path(__file__).parent


@cache
def warm_venv():
    """A twin of this virtual environment, with the client as its `matchrun`."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    venv = Path(folder.name)
    (venv / "bin").mkdir()
    for name in ("bin/python", "lib", "pyvenv.cfg"):
        (venv / name).symlink_to(Path(sys.prefix, name))
    (venv / ".has-core").touch()
    command = venv / "bin/matchrun"
    command.write_text(f"#!{sys.executable} -IS\n{(HERE / 'client.py').read_text()}")
    command.chmod(0o755)

    ours = {name: value for name, value in os.environ.items() if not name.startswith("MATCHRUN_")}
    with socket.create_server(f"{command}.socket", family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", HERE / "server.py", str(listener.fileno())],
            env=ours | {"PYTHONPATH": str(ROOT / "runner")},
            cwd=venv,
            stdin=subprocess.PIPE,  # It ends when this closes, so also if pytest is killed.
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)
    return venv
