"""Without `photons`, functions stop at a precision, and a fit tops up those that count."""

from dataclasses import replace
from types import SimpleNamespace

import cohorts
import numpy as np
import pytest
from commands import write_study
from scipy.optimize import minimize

from mcfmt import InputError
from mcfmt.io.store import kinds
from mcfmt.jobs.machine import Machine
from mcfmt.launch.start import validated
from mcfmt.pipeline import greens, settings, topping_up, tracing
from mcfmt.pipeline.factors import stack_functions
from mcfmt.pipeline.quantifying import fit_scan
from mcfmt.pipeline.topping_up import fit_with_enough, growths
from mcfmt.study.photons import MOST_GROWTH, MOST_SHARE
from mcfmt.transport.precision import cube_error

CPU = Machine("cpu")


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohorts.write_cohort(tmp_path)
    cohorts.list_cases(tmp_path, "a0")

    def plan(**changes):
        study = {key: value for key, value in cohorts.STUDY.items() if key != "photons"}
        return validated(write_study(tmp_path / "study.yaml", study | changes)).of("a0")

    return plan


def stored(plan):
    """Trace and store a case's functions, and return them with their factors."""
    functions, anatomy, runs = greens.functions(plan, "mc"), plan.first_anatomy, {}
    for role, own in functions.items():
        runs[role] = [tracing.trace(anatomy, each.task, CPU, None).result for each in own]
        for each, run in zip(own, runs[role], strict=True):
            kinds.write(each.path, run)
    return functions, stack_functions(anatomy, plan.optodes, runs, True, None)


def test_a_function_stops_at_its_error_whatever_the_threads_and_that_error_is_true(plan_of):
    plan = plan_of()
    anatomy, task = plan.first_anatomy, tracing.task_of(plan, "mc", "detector", "0001")
    one, two = (tracing.trace(anatomy, task, Machine("cpu", n), None).result for n in (1, 2))
    assert 2**12 < one.photons == two.photons < task.photons
    assert one.fluence == pytest.approx(two.fluence, rel=1e-5)
    assert 0.75 * task.cube_error < cube_error(one) <= task.cube_error
    others = (tracing.trace(anatomy, replace(task, seed=s), CPU, None).result for s in range(2, 10))
    spread = np.std([run.fluence for run in others], axis=0, ddof=1) / one.fluence
    assert np.quantile(spread, 0.25) == pytest.approx(task.cube_error, rel=0.25)


def test_a_darker_body_gets_more_photons_and_a_crowded_role_fewer(plan_of):
    def photons(**changes):
        plan = plan_of(**changes)
        task = tracing.task_of(plan, "mc", "detector", "0001")
        return tracing.trace(plan.first_anatomy, task, CPU, None).result.photons

    usual, crowd = photons(), dict(cohorts.STUDY["detectors"][0])
    dark = {"slab": cohorts.STUDY["tissues"]["slab"] | {"mua": 0.5}}
    assert photons(tissues=dark) > 1.3 * usual
    crowd["grid"] = crowd["grid"] | {"count": [1, 4, 3]}
    assert photons(detectors=[*cohorts.STUDY["detectors"], crowd]) < usual / 2


def test_other_regions_and_priors_ask_for_the_same_functions(plan_of):
    def digests(**changes):
        return [each.digest for each in greens.of_body(plan_of(**changes), "mc")]

    usual, elsewhere = digests(), {"far": {"sphere": {"centre": [3, 2, 2], "radius": 1.5}}}
    assert digests(amounts=elsewhere) == digests(amounts={}) == usual
    assert digests(uncertain={"optics": 0.05}) == usual
    assert {t.photons for t in tracing.tasks_of(plan_of(rel_error=0.1), "mc")} == {100_000}
    assert greens.adaptive(plan_of(photons=3000), "mc") is None


def test_a_study_reuses_a_set_count_only_if_that_is_precise_enough(plan_of):
    stored(plan_of(photons=1000))
    with pytest.raises(InputError, match="stale"):
        plan_of(name="again", reuse="mice")
    stored(plan_of(photons=100_000))
    assert plan_of(name="again", reuse="mice").study.adapts_photons


@pytest.mark.parametrize("seed", range(4))
def test_a_top_up_reaches_its_aim_with_the_fewest_photons(seed):
    random = np.random.default_rng(seed)
    photons, shares = random.uniform(1, 3, 12), random.lognormal(0, 1, (1, 12))
    shares *= 1.1 * MOST_SHARE / np.linalg.norm(shares)
    found = growths(np.vstack([shares, shares[:, ::-1] / 4]), photons)
    reached = np.sum(shares**2 / found)
    assert reached**0.5 == pytest.approx(MOST_SHARE / 2, rel=1e-3)
    within = {"type": "ineq", "fun": lambda each: 1 - np.sum(shares**2 / each) / reached}
    bounds = [(1, MOST_GROWTH)] * 12
    best = minimize(photons.dot, np.full(12, 3.0), bounds=bounds, constraints=within)
    assert photons @ found == pytest.approx(best.fun, rel=1e-3)


def test_only_the_function_that_counts_is_topped_up_and_no_file_changes(plan_of):
    plan = plan_of(photons=2000)
    (functions, factors), seen = stored(plan), []

    def fit(factors):
        seen.append(factors)
        error = factors.emission.stderr[2].sum() / seen[0].emission.stderr[2].sum()
        return SimpleNamespace(noise=1.3 * MOST_SHARE * error * np.eye(1, 10, 4 + 2))

    result = fit_with_enough(fit, factors, plan.first_anatomy, plan.optodes, functions, CPU)
    assert result.noise.max() == pytest.approx(MOST_SHARE / 2, rel=0.15)
    before, after = (np.vstack([greens.values for greens in each]) for each in seen)
    assert np.flatnonzero((before != after).any(axis=(1, 2, 3))).tolist() == [6]
    assert kinds.read(functions["detector"][2].path).photons == 2000


@pytest.mark.slow
def test_an_amount_that_lacks_photons_gets_them(plan_of, monkeypatch):
    monkeypatch.setattr(topping_up, "MOST_SHARE", limit := 0.05)
    monkeypatch.setattr(topping_up, "_AIM", limit / 2)
    exact = {"optics": 0, "optodes": 0, "background": False, "leakage": False}
    plan = plan_of(photons=2000, uncertain=exact, reconstruction={"born": False})
    (functions, factors), shares = stored(plan), []
    given = plan.scan("measurements"), plan.amounts, settings.fitting(plan, "mc"), None, None

    def fit(factors):
        fitted = fit_scan(plan.first_anatomy, plan.optodes, factors, *given)
        shares.append(np.linalg.norm(fitted.noise))
        return fitted

    fit_with_enough(fit, factors, plan.first_anatomy, plan.optodes, functions, CPU)
    assert shares[0] > limit >= shares[-1]
