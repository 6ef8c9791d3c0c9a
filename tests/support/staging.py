from pathlib import Path

from tests.support.builders import case, commit, read, write


def passing_in(baseline):
    return [name for name, accepted in read(baseline)["cases"].items() if accepted["passed"]]


class Staging:
    """A named target, with a case file and a service that starts out answering rightly."""

    folder = Path("results/staging")

    def __init__(self, matchrun, service):
        self.matchrun, self.service = matchrun, service
        self.use_cases(*map(case, "abc"))

    def use_cases(self, *cases):
        write("cases/golden.json", list(cases))
        for name in (c["case_id"] for c in cases if c.get("should_match", True)):
            self.service.commits.setdefault(name, [commit(name)])

    def use_many_cases(self, count):
        self.use_cases(*(case(f"c{number}") for number in range(count)))

    def spoil(self, name):
        self.service.commits[name] = []

    def mend(self, name):
        self.service.commits[name] = [commit(name)]

    def arguments(self, *flags):
        usual = {"--target": "staging", "--url": self.service.url, "--backoff": 0.001}
        kept = (word for flag in usual if flag not in flags for word in (flag, usual[flag]))
        return ("run", *kept, "--repository-id", 1, *flags)

    def run(self, *flags):
        return self.matchrun(*self.arguments(*flags))

    def gate(self, *flags):
        return self.run("--fail-on-regression", *flags)

    def start_baseline(self, *flags):
        assert self.run().code == 0
        assert self.matchrun("accept", *flags).code == 0

    @property
    def snapshots(self):
        return sorted(self.folder.glob("*.jsonl"))

    @property
    def listed(self):
        return passing_in(self.folder / "baseline.json")

    @property
    def scratch_ids(self):
        return read(self.folder / "scratch.json").get(self.service.url, [])
