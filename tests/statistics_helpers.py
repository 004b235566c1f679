"""Comparisons whose tolerance follows from standard errors and a stated false-alarm rate."""

import numpy as np
from scipy import stats

# The chance that one assertion fails on correct code, with a fresh seed.
FALSE_ALARM = 1e-4


def assert_agree(ours, our_se, theirs, their_se=0.0, *, our_dof=31, their_dof=1e9):
    """Welch's t-test on each value, with Bonferroni's correction for their number."""
    ours, our_se, theirs, their_se = np.broadcast_arrays(
        *(np.atleast_1d(np.asarray(x, float)) for x in (ours, our_se, theirs, their_se))
    )
    variance = our_se**2 + their_se**2
    exact = variance == 0
    assert np.array_equal(ours[exact], theirs[exact])
    with np.errstate(invalid="ignore"):
        dof = variance**2 / (our_se**4 / our_dof + their_se**4 / their_dof)
        t = np.abs(ours - theirs) / np.sqrt(variance)
    failed = ~exact & ~(t <= stats.t.isf(FALSE_ALARM / 2 / ours.size, dof))
    assert not failed.any(), f"{ours[failed]} against {theirs[failed]}: t = {t[failed]}"


def mean_and_se(samples):
    samples = np.asarray(samples, float)
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
