"""The sampler, on small linear problems whose covariance is known."""

import numpy as np
import pytest

from mcfmt.inference import priors
from mcfmt.inference.diagnostics import error_of_median
from mcfmt.inference.dye.lump import Lump
from mcfmt.inference.dye.sampler import RUNS, Effort, LumpDraws, from_prior, sample

CENTRES = np.argwhere(np.ones((4, 4, 4))).astype(float)
LUMP = Lump.over(CENTRES, np.ones(64), 2 - np.abs(CENTRES - CENTRES.mean(axis=0)).max(axis=1), 1)
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def sampled(rows, data, seed, draws=512):
    count = rows.shape[1] // 64
    overlaps = [np.tile(own, (64, 1)) for own in np.eye(count)]
    random, effort = np.random.default_rng(seed), Effort(draws, 1)
    return sample([LUMP] * count, overlaps, rows.T @ rows, rows.T @ data, random, effort)


def problem(count, brightness):
    random = np.random.default_rng(0)
    rows = np.hstack([np.exp(random.normal(size=(6, 3)) @ CENTRES.T / 3) for _ in range(count)])
    rows *= brightness / rows.mean(axis=1, keepdims=True)
    return rows, rows[:, 21] + random.normal(size=6)


@pytest.mark.parametrize(("count", "brightness"), [(1, 0.7), (1, 8), (2, 4)])
def test_the_sampler_matches_weighted_draws_from_its_prior(count, brightness):
    (rows, data), random = problem(count, brightness), np.random.default_rng(1)
    each = [from_prior(LUMP, random, 60_000) @ own.T for own in np.hsplit(rows, count)]
    signals = np.stack(each, axis=2)
    gram, right = signals.swapaxes(1, 2) @ signals, data @ signals
    root, norms = np.linalg.cholesky(gram), np.linalg.norm(signals, axis=1)
    whitened = np.linalg.solve(root, right[..., None])
    amounts = np.linalg.solve(root.swapaxes(1, 2), whitened + random.normal(size=whitened.shape))
    prior = np.prod(norms / np.hypot(amounts[..., 0] * norms, priors.AMOUNT_FLOOR), axis=1)
    weights = prior * np.exp(np.sum(whitened**2, axis=(1, 2)) / 2) / np.linalg.det(root)
    drawn = sampled(rows, data, 0, draws=1024).amounts
    for own, weighted in zip(drawn.T, amounts[..., 0].T, strict=True):
        below = weighted < np.quantile(own, LEVELS)[:, None]
        assert below @ weights / weights.sum() == pytest.approx(LEVELS, abs=0.03)


def test_the_runs_tell_how_far_another_seed_moves_the_median():
    runs = [sampled(*problem(1, 8), seed, 64).totals.reshape(RUNS, -1) for seed in range(30)]
    told = np.sqrt(np.mean([error_of_median(each) ** 2 for each in runs]))
    assert np.std([np.median(each) for each in runs]) == pytest.approx(told, rel=0.4)


@pytest.mark.parametrize(
    ("apart", "spread", "settled"),
    [(0, 0, True), (0.02, 0, False), (0.02, 0.2, True), (0.1, 1, False)],
)
def test_runs_need_agree_only_beside_an_amounts_other_errors(apart, spread, settled):
    normals = np.random.default_rng(0).normal(size=(RUNS, 512))
    amounts = (1 + apart * np.resize([1, -1], (RUNS, 1)) + 0.02 * normals).reshape(-1, 1)
    ones = np.ones((len(amounts), 1, 1))
    draws = LumpDraws(amounts, [], ones, 0.02 * ones, normals.reshape(-1, 1), 512)
    assert draws.is_settled(lambda: np.array([spread])) == settled
