import hashlib
import itertools
import os
import re
import subprocess


class GitRepository:
    """A real repository, with fixed dates and no user's configuration."""

    def __init__(self, path):
        self.path, self._clock = path, 1_700_000_000
        path.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        self._clock += 60
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"] = "Test Author"
            env[f"GIT_{role}_EMAIL"] = "author@example.invalid"
            env[f"GIT_{role}_DATE"] = f"{self._clock} +0000"
        command = ["git", "-c", "maintenance.auto=false", "-C", self.path, *map(str, arguments)]
        done = subprocess.run(command, env=env, check=True, capture_output=True, encoding="utf-8")
        return done.stdout.strip()

    def commit(self, message, files=None):
        if files is None:
            files = {f"file{self._clock}.py": f"value_{self._clock} = 1\n"}
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        self.git("add", "--all")
        said = self.git("-c", "core.abbrev=40", "commit", "--allow-empty", "--message", message)
        return re.search(r"(\w{40})\]", said)[1]

    def commit_whose_hash(self, fits):
        """A commit on a branch of its own, found by trying one message after another."""
        head = f"tree {self.git('rev-parse', 'HEAD^{tree}')}\n"
        head += "".join(f"{r} T <t@example.invalid> 1 +0000\n" for r in ("author", "committer"))
        bodies = (f"{head}\n{number}\n" for number in itertools.count())
        body = next(
            b for b in bodies if fits(hashlib.sha1(f"commit {len(b)}\0{b}".encode()).hexdigest())
        )
        (file := self.path / ".git" / "candidate").write_text(body)
        full = self.git("hash-object", "-w", "-t", "commit", file)
        self.git("branch", f"found-{full[-8:]}", full)
        return full

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")
