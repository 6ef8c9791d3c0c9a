"""The same work with other tools: `python -m tests.bench.peers NAME [URL CONCURRENCY]`.

Each prints its recall, which the benchmark checks, and imports only what it needs.
"""

import json
import sys
from pathlib import Path


async def ask(session, case):
    body = {key: value for key, value in case.items() if key.startswith("application_")}
    async with session.post(
        "/api/commit/match", json=body | {"repository_ids": [1], "top_k": 5}
    ) as answer:
        return await answer.json()


def finds(answer, expected):
    commits = answer["result"]["applications"][0]["recommended_commits"]
    return any(commit["commit_hash"] in expected for commit in commits)


async def bare_loop(session, cases, concurrency):
    """Stores nothing, validates nothing and retries nothing: the floor."""
    import asyncio

    waiting, found = iter(cases), []

    async def work():
        for case in waiting:
            found.append(finds(await ask(session, case), case["expected_commit_hashes"]))

    await asyncio.gather(*(work() for _ in range(concurrency)))
    return sum(found) / len(cases)


async def pydantic_evals(session, cases, concurrency):
    from dataclasses import dataclass

    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import Evaluator

    @dataclass
    class Recall(Evaluator):
        def evaluate(self, ctx):
            return finds(ctx.output, ctx.expected_output)

    async def task(case):
        return await ask(session, case)

    golden = [
        Case(name=c["case_id"], inputs=c, expected_output=c["expected_commit_hashes"])
        for c in cases
    ]
    dataset = Dataset(name="bench", cases=golden, evaluators=[Recall()])
    report = await dataset.evaluate(task, max_concurrency=concurrency, progress=False)
    return report.averages().assertions


def over_http(peer, url, concurrency):
    import asyncio

    import aiohttp

    cases = json.loads(Path("cases.json").read_bytes())

    async def run():
        async with aiohttp.ClientSession(url) as session:
            return await peer(session, cases, int(concurrency))

    return asyncio.run(run())


def ir_measures():
    import ir_measures as ir

    # The lists hold five, so RR is RR@5, and without the cutoff it takes a faster provider.
    qrels, run = ir.read_trec_qrels("trec/qrels.txt"), ir.read_trec_run("trec/run.txt")
    return ir.calc_aggregate([ir.Success @ 5, ir.RR, ir.P @ 5], qrels, run)[ir.Success @ 5]


def pytrec_eval():
    import pytrec_eval as trec

    with Path("trec/qrels.txt").open() as qrels, Path("trec/run.txt").open() as run:
        evaluator = trec.RelevanceEvaluator(
            trec.parse_qrel(qrels), {"success.5", "recip_rank", "P.5"}
        )
        scores = evaluator.evaluate(trec.parse_run(run))
    return sum(score["success_5"] for score in scores.values()) / len(scores)


if __name__ == "__main__":
    peer, arguments = globals()[sys.argv[1]], sys.argv[2:]
    print(f"{over_http(peer, *arguments) if arguments else peer():.3f}")
