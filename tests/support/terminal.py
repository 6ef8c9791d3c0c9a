"""A command on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import struct
import termios

from tests.support.commands import finish

_ESCAPES = re.compile(r"\x1b\[[0-?]*[@-~]")


class Terminal:
    """`press` sends one key, and waits for the screen that the review draws next."""

    def __init__(self, start, columns=120, rows=40):
        self._leader, self._follower = pty.openpty()
        self._rows, self._unread, self.raw = rows, b"", b""
        self.resize(columns)
        env = {"TERM": "xterm", "COLUMNS": "", "LINES": "", "GIT_CONFIG_GLOBAL": os.devnull}
        streams = {"stdin": self._follower, "stdout": self._follower, "stderr": self._follower}
        self.process = start(env=env, start_new_session=True, **streams)
        os.close(self._follower)
        self.screen = self.next_screen()

    def resize(self, columns):
        self._columns = columns
        fcntl.ioctl(self._leader, termios.TIOCSWINSZ, struct.pack("4H", self._rows, columns, 0, 0))

    def send(self, text):
        os.write(self._leader, text.encode())

    def press(self, *keys):
        for key in keys:
            self.send(key)
            self.next_screen()
        return self.screen

    def next_screen(self):
        """A screen is whole when its last row, the prompt, is padded to the full width."""
        while True:
            for frame in re.finditer(rb"\x1b\[H((?:(?!\x1b\[H).)*)", self._unread, re.DOTALL):
                rows = _ESCAPES.sub("", frame[1].decode(errors="ignore")).split("\r\n")
                if len(rows) == self._rows and len(rows[-1]) >= self._columns:
                    self._unread = self._unread[frame.end() :]
                    self.screen = "\n".join(row.rstrip() for row in rows)
                    return self.screen
            assert self._read(), f"the command ended:\n{self.raw.decode(errors='replace')}"

    def quit(self, key="q"):
        """What the command prints after it has left the review's screen."""
        self.send(key)
        while self._read():
            pass
        self.code = finish(self.process).code
        return _ESCAPES.sub("", self.raw.decode().rpartition("\x1b[?1049l")[2]).strip()

    @property
    def is_restored(self):
        return bool(termios.tcgetattr(self._leader)[3] & termios.ICANON)

    def close(self):
        self.process.kill()
        finish(self.process)
        os.close(self._leader)

    def _read(self):
        try:
            received = os.read(self._leader, 65536)
        except OSError:  # Linux's way to say that the other end is closed.
            return b""
        self._unread += received
        self.raw += received
        return received
