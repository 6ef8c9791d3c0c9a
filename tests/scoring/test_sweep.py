from tests.support.builders import case, commit, response, write
from tests.support.service import error


def test_the_sweep_cuts_the_lists_and_stays_within_the_data(staging, matchrun):
    staging.use_cases(case("a"), case("none", should_match=False))
    staging.service.commits = {"a": [commit("x", 90), commit("a", 80)], "none": [commit("y", 75)]}
    staging.run("--top-k", 3)
    swept = matchrun("sweep", "--json").json
    points = {(p["threshold"], p["top_k"]): p for p in swept["points"]}
    assert set(points) == {(t, k) for t in (None, *range(75, 91)) for k in (1, 2, 3)}
    assert [points[t, 3]["passed_cases"] for t in (75, 76, 80, 81)] == [1, 2, 2, 1]
    assert [points[t, 3]["precision_at_k"] for t in (75, 76, 81)] == [1 / 3, 1 / 2, 0]
    assert [points[None, k]["recall_at_k"] for k in (1, 2)] == [0, 1]
    rows = [
        line.split()[1:4] for line in matchrun("sweep").out.splitlines() if line.startswith("from")
    ]
    assert rows == [["75", "3", "1/2"], ["76", "3", "2/2"], ["81", "3", "1/2"]]


def test_without_confidences_there_is_no_threshold(matchrun):
    write("cases/golden.json", [case("a")])
    swept = matchrun("sweep", write("saved.json", response(a=[commit("a", None)])), "--json").json
    assert (swept["thresholds"], swept["largest_k"]) == ([], 1)


def test_a_run_with_gaps_is_not_swept(staging, matchrun):
    staging.service.fault = lambda call, _: call.is_write and error(400)
    staging.run()
    result = matchrun("sweep")
    assert (result.code, result.out) == (3, "")
