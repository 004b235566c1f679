"""Split R̂ and the bulk effective sample size of draws [chain, draw], as ArviZ defines them.

Both are of rank-normalised, split chains (Vehtari et al., Bayesian Analysis 16, 667, 2021).
"""

import numpy as np
from scipy.special import ndtri

from mcfmt.scene.vectors import Floats


def r_hat(chains: Floats) -> float:
    """The greater of that of the draws and that of their distances from the median."""
    halves = _split(chains)
    both = (_normal_scores(each) for each in (halves, np.abs(halves - np.median(halves))))
    return max(float(np.sqrt(pooled / within)) for within, pooled in map(_variances, both))


def effective_size(chains: Floats) -> float:
    """The autocorrelations are summed by Geyer's initial monotone sequence."""
    scores = _normal_scores(_split(chains))
    (within, pooled), length = _variances(scores), scores.shape[1]
    spectra = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)
    covariances = np.fft.irfft(np.abs(spectra) ** 2)[:, :length].mean(axis=0) / length
    correlations = np.append(1, 1 - (within - covariances[1:]) / pooled)
    pairs = correlations[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(np.append(pairs[:-1], 0) <= 0))
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlations[2 * end], 0)
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def error_of_median(chains: Floats) -> float:
    """The standard error of the median of all draws, from how independent chains differ."""
    return float(np.median(chains, axis=1).std(ddof=1) / np.sqrt(len(chains)))


def _split(chains: Floats) -> Floats:
    half = chains.shape[1] // 2
    return np.vstack([chains[:, :half], chains[:, -half:]])


def _normal_scores(draws: Floats) -> Floats:
    _, which, counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts - 1) / 2)[which].reshape(draws.shape)
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))


def _variances(chains: Floats) -> tuple[float, float]:
    """That within the chains, and the pooled estimate of the posterior's."""
    within = chains.var(axis=1, ddof=1).mean() + 1e-300
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1)
