from pathlib import Path

import pytest

from tests.support.builders import case, commit, write


@pytest.fixture
def configure(matchrun, service):
    write("cases/golden.json", [case("a")])

    def configure(text, encoding="utf-8"):
        Path("matchrun.toml").write_text(text.replace("URL", f'"{service.url}"'), encoding)

    return configure


def last_match(service):
    return next(call for call in reversed(service.calls) if call.is_match)


def test_flags_beat_variables_which_beat_the_target_which_beats_the_file(
    configure, matchrun, service, monkeypatch
):
    def top_k(*flags):
        assert matchrun("run", "--target", "staging", *flags).code == 0
        return last_match(service).body["top_k"]

    settings = "top_k = 9\n[targets.staging]\nurl = URL\nrepository_id = [2, 1]\n"
    configure(settings, "utf-8-sig")
    assert top_k() == 9
    configure(settings + "top_k = 8")
    assert top_k() == 8
    monkeypatch.setenv("MATCHRUN_TOP_K", "7")
    assert (top_k(), top_k("--top-k", 6)) == (7, 6)
    assert last_match(service).body["repository_ids"] == [1, 2]


def test_the_base_url_and_the_match_url_are_one_target(configure, matchrun, service, monkeypatch):
    monkeypatch.setenv("MATCHRUN_REPOSITORY_ID", "1, 2")
    matchrun("run", "--url", f"{service.url}/")
    assert matchrun("run", "--url", f"{service.url}/api/commit/match", "--json").json["diff"]
    other = matchrun("run", "--url", service.url, "--repository-id", 3, "--json")
    assert other.json["diff"] is None
    assert "choose a target" in matchrun("history").err


def test_a_header_can_come_from_a_variable(configure, matchrun, service, monkeypatch):
    configure('url = URL\nrepository_id = 1\nheader_env = { X-Key = "GATEWAY_KEY" }')
    assert "is not set" in matchrun("run").err
    monkeypatch.setenv("GATEWAY_KEY", "from-the-variable")
    assert matchrun("run").code == 0
    assert last_match(service).headers["X-Key"] == "from-the-variable"


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ("", [], "no target"),
        ("url = URL", [], "no repository id"),
        ("url = URL\nrepository_id = 1\n[targets.staging]", ["--target", "prod"], "has no url"),
        ("[targets.s]\nrepository_ids = 1", [], "did you mean repository_id?"),
        ("", ["--sample", "--confidence-threshold", 101], "from 0 to 100"),
        ("", ["--sample", "--top-k", 100_000], "limit of 1,000"),
        ("", ["--sample", "--cases", "a.json", "--cases", "b.json"], "--cases is given twice"),
        ("", ["--target=a", "--target", "b"], "--target is given twice"),
        ("url = URL\nrepository_id = 1", ["--url", ""], "--url is given no value"),
        ("url = URL\nrepository_id = 1", ["--baseline="], "--baseline is given no value"),
        ("min = { recall = 1 }", ["--sample"], "min: takes METRIC=VALUE"),
        ("url = URL\nmatcher = 'a:b'", [], "give one"),
        ("url = ", [], "not valid TOML"),
        ("concurrency = 0", ["--sample"], "concurrency"),
        ("top_k = true", ["--sample"], "top_k"),
        ("", ["--sample", "--timeout", "nan"], "timeout"),
        ("", ["--sample", "--url", "http://127.0.0.1:1"], "pass one"),
        ("url = URL\nrepository_id = 1", ["--top-k", 31], "at most 30"),
        ("", ["--sample", "--until", "HEAD"], "goes with --repo"),
        ("", ["--url", "127.0.0.1:1", "--repository-id", 1], "must start with http"),
        ("url = URL\nrepository_id = 1", ["--meeting-id", "회의 1"], "--meeting-id"),
        ("[targets.'../x']\nurl = URL\nrepository_id = 1", ["--target", "../x"], "may hold only"),
    ],
)
def test_bad_settings_are_refused_before_any_request(
    configure, matchrun, service, settings, flags, message
):
    configure(settings)
    result = matchrun("run", *flags)
    assert (result.code, service.calls) == (2, [])
    assert message in result.err


def test_a_misspelt_variable_is_refused(matchrun, monkeypatch):
    monkeypatch.setenv("MATCHRUN_TOPK", "3")
    assert "did you mean MATCHRUN_TOP_K?" in matchrun("run", "--sample").err


def test_the_sample_ignores_the_settings_of_the_teams_own_service(configure, matchrun, service):
    configure('url = URL\nmeeting_id = "real"\ncases = "cases/golden.json"')
    assert matchrun("run", "--sample", "--json").json["total_cases"] >= 24
    assert service.calls == []


def test_a_missing_settings_file_is_said_to_be_missing(matchrun):
    assert "matchrun.toml is missing" in matchrun("run", "--target", "staging").err


def test_bounds_are_settings_that_a_flag_overrides_metric_by_metric(
    configure, matchrun, service, monkeypatch
):
    service.commits["a"] = [commit("x"), commit("a")]
    configure("url = URL\nrepository_id = 1\nmin = { mean_reciprocal_rank = 0.9 }")
    assert matchrun("run").code == 1
    assert matchrun("run", "--min", "recall_at_k=1").code == 1
    assert matchrun("run", "--min", "mean_reciprocal_rank=0.5").code == 0
    assert (
        matchrun(
            "run", "--min", "mean_reciprocal_rank=0.6", "--min", "mean_reciprocal_rank=0.5"
        ).code
        == 1
    )
    assert matchrun("run", "--sample").code == 0
    monkeypatch.setenv("MATCHRUN_MIN", "mean_reciprocal_rank=0.5, recall_at_k=1")
    assert matchrun("run").code == 0


@pytest.mark.parametrize(
    ("table", "name", "code"),
    [
        ("staging", "Staging", 2),
        ("staging", "stagign", 2),
        ("Staging-EU", "staging_eu", 2),
        ("staging", "staging", 1),
        ("staging", "staging2", 0),
        ("staging", "prod", 0),
    ],
)
def test_a_slip_in_a_targets_name_does_not_shed_its_limits(
    configure, matchrun, service, table, name, code
):
    configure(f"repository_id = 1\n[targets.{table}]\nmin = {{ recall_at_k = 1 }}")
    result = matchrun("run", "--target", name, "--url", service.url)
    assert (result.code, f"did you mean '{table}'?" in result.err) == (code, code == 2)


@pytest.mark.parametrize("table", ["", "[targets.staging]"])
@pytest.mark.parametrize("value", ["", " "])
def test_an_empty_url_variable_never_falls_back_to_another_url(
    configure, matchrun, service, monkeypatch, table, value
):
    configure(f"repository_id = 1\n{table}\nurl = URL")
    monkeypatch.setenv("MATCHRUN_URL", value)
    target = ("--target", "staging") if table else ()
    result = matchrun("run", *target)
    assert (result.code, "MATCHRUN_URL" in result.err, service.calls) == (2, True, [])
    assert matchrun("run", *target, "--url", service.url).code == 0
