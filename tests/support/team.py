from matchrun import Case, Recommendation, accept, diff, run
from tests.support.builders import case, sha


def parse(text):
    """`"a x:80 y:"` is a at 90, x at 80, and y with no confidence."""
    words = [word.partition(":") for word in text.split()]
    return [
        Recommendation(name and sha(name), (float(score) if score else None) if colon else 90)
        for name, colon, score in words
    ]


def kinds(gate):
    """The cases of each kind of finding in a gate's JSON."""
    return {finding["kind"]: finding["case_ids"] for finding in gate["findings"]}


class Team:
    """A matcher whose lists are set by title, and its case file."""

    def __init__(self):
        self.cases, self.lists = {}, {}

    def has(self, name, listed="", **keys):
        self.cases[name] = Case(**case(name, **keys))
        self.lists[self.cases[name].application_title] = listed

    def has_many(self, count, listed="{}"):
        for number in range(count):
            self.has(f"c{number}", listed.replace("{}", f"c{number}"))

    async def run(self, **keywords):
        async def matcher(query):
            return parse(self.lists[query.title])

        return await run(self.cases.values(), matcher, target="t", **keywords)

    async def accept(self, **keywords):
        await self.run(**keywords)
        return accept(yes=True)

    async def gate(self, **keywords):
        return await self.run(fail_on_regression=True, **keywords)

    async def judges(self, **lists):
        """The gate's exit code and JSON for new lists. `diff` must come to the same verdict."""
        before = await self.run()
        accept(yes=True)
        self.lists |= lists
        gated = await self.gate()
        two_runs = diff(before.run.path, gated.run.path, fail_on_regression=True)
        found = gated.to_json()["gate"]
        assert (two_runs.exit_code, two_runs.to_json()["dropped"]) == (
            gated.exit_code,
            found["dropped"],
        )
        return gated.exit_code, found
