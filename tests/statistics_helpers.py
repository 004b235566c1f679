"""Comparisons whose tolerance follows from standard errors and a stated false-alarm rate."""

import numpy as np
from scipy import stats

# The chance that one assertion fails on correct code, with a fresh seed.
FALSE_ALARM = 1e-4


def assert_agree(
    ours, our_se, theirs, their_se=0.0, *, precision, scale=None, our_dof=31, their_dof=1e9
):
    """Welch's t-test on each value, with Bonferroni's correction for their number.

    It also fails if the errors are so wide that a difference of `precision` would pass. That is a
    share of `scale`, by default of `theirs`. An error from 32 batches is itself known only to 13%,
    so ask for about 1.5 times the width that the photons give.
    """
    scale = theirs if scale is None else scale
    ours, our_se, theirs, their_se, scale = np.broadcast_arrays(
        *(np.atleast_1d(np.asarray(x, float)) for x in (ours, our_se, theirs, their_se, scale))
    )
    variance = our_se**2 + their_se**2
    with np.errstate(invalid="ignore"):
        dof = variance**2 / (our_se**4 / our_dof + their_se**4 / their_dof)
    allowed = stats.t.isf(FALSE_ALARM / 2 / ours.size, dof) * np.sqrt(variance)
    allowed[variance == 0] = 0
    failed = ~(np.abs(ours - theirs) <= allowed)
    assert not failed.any(), f"{ours[failed]} against {theirs[failed]} ± {allowed[failed]}"
    wide = ~(allowed <= precision * np.abs(scale))
    assert not wide.any(), f"too noisy: ± {allowed[wide]} would pass, beside {scale[wide]}"


def mean_and_se(samples):
    samples = np.asarray(samples, float)
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
