"""The console of a run, against a modelled clock."""

import logging
import re
from types import SimpleNamespace

import pytest

from mcfmt.jobs import pace
from mcfmt.jobs.pace import Cost, History, Pace
from mcfmt.launch import commentary

pytestmark = pytest.mark.usefixtures("own_cache")

COSTS = {"greens": Cost(40, 0.5, scales=True), "fit_body": Cost(3, 30), "figures": Cost(3, 5)}
JOBS = {rule: cost.jobs for rule, cost in COSTS.items()}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for module in (pace, commentary):
        monkeypatch.setattr(module, "time", clock)
    return clock


def record(message="", level=logging.INFO, **more):
    return logging.makeLogRecord({"msg": message, "levelno": level} | more)


def run(clock, seconds, cores=1):
    """Each line, with the seconds that were truly left."""
    lines = []
    said = commentary.Commentary(
        lambda: COSTS, lambda: cores, lambda x: lines.append((x, clock.now))
    )
    assert not said.filter(record("Job stats:", event="run_info", stats=JOBS | {"total": 46}))
    for job, (rule, k) in enumerate((name, n) for name in JOBS for n in range(JOBS[name])):
        case = {} if rule == "greens" else {"case": f"m{k}"}
        assert not said.filter(record(event="job_info", jobid=job, rule_name=rule, wildcards=case))
        for _ in range(10):
            said.speak()
            clock.now += seconds[rule] / 10
        assert not said.filter(record(event="job_finished", job_id=job))
    said.end()
    return [(line, clock.now - then) for line, then in lines]


def errors(lines):
    found = (re.search(r"about (\d+) (s|min) left", line) for line, _ in lines)
    told = [int(each[1]) * (60 if each[2] == "min" else 1) for each in found]
    return [max(a / left, left / a) for a, (_, left) in zip(told, lines, strict=True) if left > 5]


def test_it_names_the_step_and_many_short_jobs_do_not_hide_the_long_ones(clock):
    lines = run(clock, {"greens": 0.7, "fit_body": 45, "figures": 7})
    assert lines[0][0] == "[0:00] tracing photons (0 of 40 done); about 2 min left"
    assert any("fitting the scan (m1; 1 of 3 done)" in line for line, _ in lines)
    assert "making figures and tables (m" in lines[-1][0]
    assert len(lines) < 20
    assert max(errors(lines)) < 2


def test_a_fit_that_is_far_faster_than_its_model_is_known_from_the_run_before(clock):
    seconds = {"greens": 0.5, "fit_body": 5, "figures": 5}
    assert errors(run(clock, seconds))[0] > 2
    assert max(errors(run(clock, seconds))) < 1.3
    assert History().corrected("fit_body", Cost(1, 40)).seconds == pytest.approx(40 / 6)
    assert History().corrected("fit_body", Cost(1, 4000)).seconds == 4000


def test_jobs_share_the_cores_but_one_fit_cannot(clock):
    assert Pace(JOBS, COSTS, 1).seconds_left() == 20 + 90 + 15
    assert Pace(JOBS, COSTS, 80).seconds_left() == 0.25 + 30 + 5


def test_on_a_cluster_jobs_are_counted(clock):
    lines = run(clock, dict.fromkeys(JOBS, 20), cores=None)
    assert lines[0][0].endswith("tracing photons (0 of 40 done); 0 of 46 jobs done")


def test_of_snakemakes_own_lines_only_the_news_pass():
    said = commentary.Commentary(dict, lambda: 1)
    assert not said.filter(record("Building DAG of jobs..."))
    assert said.filter(record("Nothing to be done (all requested files are present)."))
    assert said.filter(record("Error in rule", logging.ERROR, event="job_error", jobid=3))
