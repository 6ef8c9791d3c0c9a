"""A script that runs a service's command, and leaves nothing of it behind.

matchrun holds its stdin open. However matchrun ends, by SIGKILL too, that closes, and the keeper
ends the service and removes its index. It exits as the command did.
"""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 3
_POLL_SECONDS = 0.01


def keep(command: str) -> int:
    with tempfile.TemporaryDirectory(prefix="matchrun-index-") as index:
        service = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"CHROMA_PERSIST_DIR": index},
            start_new_session=True,
        )
        try:
            while service.poll() is None and not select.select([sys.stdin], [], [], 0.05)[0]:
                pass
        finally:
            _end(service.pid)
        code = service.wait()
    return code if code >= 0 else 128 - code


def _end(leader: int) -> None:
    """SIGTERM comes first, since `docker run` passes that on to its container."""
    family = _family(leader)
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in family:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, family)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        family |= _family(leader)


def _family(leader: int) -> set[psutil.Process]:
    """The command's session, which keeps its orphans, and the children that left that session."""
    family = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == leader:
                member = psutil.Process(pid)
                family |= {member, *member.children(recursive=True)}
    return family


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    sys.exit(keep(sys.argv[1]))
