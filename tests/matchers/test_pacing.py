"""The clock is a fake one, so nothing here depends on the machine's speed."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from matchrun.matchers import retrying as pacing
from matchrun.matchers.failures import TransientError
from matchrun.matchers.retrying import JITTER, Pacer, Retrier
from matchrun.matchers.whylog.failures import from_status, parse_retry_after
from matchrun.options import Asking
from matchrun.plumbing.options import defaults, read
from matchrun.plumbing.redaction import Redactor


@pytest.fixture(autouse=True)
def fake_clock(monkeypatch):
    now = [0.0]

    async def sleep(seconds):
        now[0] += seconds + 1e-9

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))


async def gap(pacer):
    earlier = await pacer.turn()
    return await pacer.turn() - earlier


async def test_a_rate_spaces_the_requests():
    assert await gap(Pacer(rate=4, backoff=0.5)) == pytest.approx(0.25)


async def test_overload_slows_the_run_up_to_a_limit_and_success_brings_it_back():
    pacer, gaps = Pacer(rate=None, backoff=0.5), []
    for _ in range(7):
        pacer.slow_down(await pacer.turn(), retry_after=None)
        gaps.append(await gap(pacer))
    assert gaps == pytest.approx([0.05, 0.1, 0.2, 0.4, 0.8, 1, 1])
    for _ in range(30):
        pacer.speed_up()
    assert await gap(pacer) == 0


async def test_requests_in_flight_together_count_as_one_overload():
    pacer = Pacer(rate=100, backoff=0.5)
    started = [await pacer.turn() for _ in range(8)]
    for moment in started[:-1]:
        pacer.slow_down(moment, retry_after=None)
    assert await gap(pacer) == pytest.approx(0.05)


def test_the_default_retries_outlast_a_minute_even_with_the_shortest_jitter():
    policy = Retrier(defaults(Asking), Redactor())
    assert sum(map(policy.nominal_wait, range(1, policy.limits["retries"] + 1))) * (1 - JITTER) > 60


def test_waits_are_jittered_and_never_shorter_than_retry_after():
    policy, error = Retrier(read(Asking, {"backoff": 1}), Redactor()), TransientError("")
    waits = {policy.wait(3, error) for _ in range(20)}
    assert len(waits) > 1
    assert all(3 <= wait <= 5 for wait in waits)
    error.retry_after = 9
    assert policy.wait(3, error) == 9


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("86400", 120),
        ("Thu, 01 Jan 2026 00:00:30 GMT", 30),
        ("Wed, 31 Dec 2025 00:00:00 GMT", 0),
        ("soon", None),
        ("nan", None),
    ],
)
def test_retry_after_is_seconds_or_a_date_and_capped(header, seconds):
    assert parse_retry_after(header, datetime(2026, 1, 1, tzinfo=UTC)) == seconds


@pytest.mark.parametrize(
    ("status", "body", "overload"),
    [(429, b"", True), (503, b"", True), (502, b"429 RESOURCE_EXHAUSTED", True), (502, b"", False)],
)
def test_which_answers_mean_overload(status, body, overload):
    response = SimpleNamespace(status=status, reason="", headers={})
    assert (
        from_status(response, body, "/", has_answered=False, has_secrets=False).overload is overload
    )
