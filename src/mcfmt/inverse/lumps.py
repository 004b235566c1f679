"""The posterior of the dye in several regions, each of which holds one lump of unknown shape.

A lump is a flat-topped ellipsoid, cut off by its region: exp(−q²), with q = |M S (r − c)|² / ρ².
Its centre c favours the region's. ρ runs from a cell to beyond the region, and favours the small,
since a wide lump is spared the cost of finding its place. S stretches it as the region is, to a
random power, and M is the identity plus a random symmetric matrix. So it may be a speck, a tube, a
sheet or all of the region. Its amount has either sign and no preferred scale (Zellner's prior).
The shapes are sampled by sequential Monte Carlo, with differential-evolution moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.optimize import brentq
from scipy.special import ndtr

from mcfmt.scene.vectors import Floats

_PARAMETERS = 11  # each a standard normal: the centre, the size, the stretch, and M
_UPPER = np.triu_indices(3)
_OFF_CENTRE, _SMALLNESS, _SKEW = 0.7, 2, 0.45
_MOVES_A_STEP, _MOST_STEPS = 5, 200
_RANK_TOLERANCE, _RIDGE = 1e-7, 1e-7


class Lump:
    """Over a region's cells, which have these `centres` and `volumes`, and the `side` in mm."""

    def __init__(self, centres: Floats, volumes: Floats, side: float) -> None:
        self._volumes = volumes / volumes.sum()
        offsets = centres - self._volumes @ centres
        variances, axes = np.linalg.eigh((offsets.T * self._volumes) @ offsets)
        self._lengths = np.sqrt(np.maximum(variances, 0) + side**2 / 12)
        offsets = offsets @ axes
        self._sizes = np.log([0.8 * side, 3 * max(np.linalg.norm(offsets, axis=1).max(), side)])
        squares = (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)
        self._powers = np.column_stack([squares, offsets, np.ones(len(offsets))]).T

    def shares(self, parameters: Floats) -> Floats:
        """[draw, cell]: the share of the dye in each cell."""
        centre = _OFF_CENTRE * parameters[:, :3] * self._lengths
        size = np.exp(self._sizes[0] + np.diff(self._sizes) * ndtr(parameters[:, 3]) ** _SMALLNESS)
        skew = np.zeros((len(parameters), 3, 3))
        skew[:, *_UPPER] = parameters[:, 5:] * np.where(np.equal(*_UPPER), 0.5, 0.5**0.5)
        root = (np.eye(3) + _SKEW * (skew + skew.swapaxes(1, 2))) / size[:, None, None]
        root *= ((self._lengths[0] / self._lengths) ** (1 + parameters[:, 4:5]))[:, None]
        form = root.swapaxes(1, 2) @ root
        pull = np.einsum("nij,nj->ni", form, centre)
        terms = np.column_stack([form.reshape(-1, 9), -2 * pull, np.sum(pull * centre, axis=1)])
        exponent = (terms @ self._powers) ** 2
        dye = np.exp(np.maximum(exponent.min(axis=1, keepdims=True) - exponent, -50))
        dye *= self._volumes
        return dye / dye.sum(axis=1, keepdims=True)

    def drawn(self, random: np.random.Generator, count: int) -> Floats:
        return self.shares(random.standard_normal((count, _PARAMETERS)))


@dataclass(frozen=True, eq=False)
class Posterior:
    amounts: Floats  # [draw, lump]
    strengths: Floats  # the same in standard deviations, for the draw's shapes
    shares: list[Floats]  # for each lump, [draw, cell]


def _reduced(normal: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The fewest rows B and data d with BᵀB = `normal` and Bᵀd = `right`."""
    norms = np.sqrt(np.maximum(normal.diagonal(), 1e-24 * normal.diagonal().max()))
    upper, pivots, rank, _ = dpstrf(normal / np.outer(norms, norms), tol=_RANK_TOLERANCE)
    upper, pivots = np.triu(upper[:rank]), pivots - 1
    data = solve_triangular(upper[:, :rank], (right / norms)[pivots[:rank]], trans="T")
    return upper[:, np.argsort(pivots)] * norms, data


class _Swarm:
    def __init__(
        self,
        lumps: Sequence[Lump],
        normal: Floats,
        right: Floats,
        random: np.random.Generator,
        count: int,
    ) -> None:
        rows, self._data = _reduced(normal, right)
        ends = np.cumsum([len(lump._volumes) for lump in lumps])
        self._rows = [np.ascontiguousarray(own) for own in np.split(rows.T, ends[:-1])]
        self._lumps, self._random = lumps, random
        self.parameters = random.standard_normal((count, len(lumps), _PARAMETERS))
        each = [self._signal(k, self.parameters[:, k]) for k in range(len(lumps))]
        self._signals = np.stack(each, axis=1)
        self._gram = self._signals @ self._signals.swapaxes(1, 2)
        self._seen = self._signals @ self._data
        self.score = _score(self._gram, self._seen)

    def _signal(self, lump: int, parameters: Floats) -> Floats:
        return self._lumps[lump].shares(parameters) @ self._rows[lump]

    def resample(self, weights: Floats) -> None:
        marks = (np.arange(len(weights)) + self._random.random()) / len(weights)
        chosen = np.searchsorted(np.cumsum(weights) / weights.sum(), marks).clip(
            0, len(weights) - 1
        )
        for name in ("parameters", "_signals", "_gram", "_seen", "score"):
            setattr(self, name, getattr(self, name)[chosen])

    def move(self, lump: int, heat: float) -> None:
        random, old, count = self._random, self.parameters[:, lump], len(self.score)
        changed = random.random(old.shape) < random.choice([0.3, 1.0], (count, 1))
        lengths = np.exp(random.uniform(np.log(0.05), 0, (count, 1)))
        apart = old[random.permutation(count)] - old[random.permutation(count)]
        new = old + changed * lengths * (apart + 1e-3 * random.standard_normal(old.shape))
        signal, gram, seen = self._signal(lump, new), self._gram.copy(), self._seen.copy()
        gram[:, lump] = gram[:, :, lump] = (self._signals @ signal[:, :, None])[:, :, 0]
        gram[:, lump, lump], seen[:, lump] = np.sum(signal**2, axis=1), signal @ self._data
        score = _score(gram, seen)
        gain = heat * (score - self.score) + np.sum(old**2 - new**2, axis=1) / 2
        taken = gain > -random.standard_exponential(count)
        self.parameters[taken, lump], self._signals[taken, lump] = new[taken], signal[taken]
        self._gram[taken], self._seen[taken] = gram[taken], seen[taken]
        self.score[taken] = score[taken]

    def sweep(self, heat: float, times: int) -> None:
        for lump in times * list(range(len(self._lumps))):
            self.move(lump, heat)

    def amounts(self) -> tuple[Floats, Floats]:
        root = np.linalg.cholesky(_steadied(self._gram))
        whitened = np.linalg.solve(root, self._seen[:, :, None])
        drawn = whitened + self._random.standard_normal(whitened.shape)
        amounts = np.linalg.solve(root.swapaxes(1, 2), drawn)[:, :, 0]
        return amounts, amounts / np.linalg.norm(np.linalg.inv(root), axis=1)


def _steadied(gram: Floats) -> Floats:
    return gram * (1 + _RIDGE * np.eye(gram.shape[1])) + 1e-200 * np.eye(gram.shape[1])


def _score(gram: Floats, seen: Floats) -> Floats:
    return np.sum(seen * np.linalg.solve(_steadied(gram), seen[:, :, None])[:, :, 0], axis=1) / 2


def _bearable(scores: Floats, most: float) -> float:
    """The step in heat that leaves half of the swarm effective."""

    def surplus(log_step: float) -> float:
        weights = np.exp(np.exp(log_step) * (scores - scores.max()))
        return float(weights.sum() ** 2 / np.sum(weights**2) / len(weights) - 0.5)

    return most if surplus(np.log(most)) >= 0 else float(np.exp(brentq(surplus, -60, np.log(most))))


def sample(
    lumps: Sequence[Lump],
    normal: Floats,
    right: Floats,
    random: np.random.Generator,
    *,
    swarm: int,
    generations: int,
) -> Posterior:
    """`normal` is JᵀC⁻¹J and `right` is JᵀC⁻¹y, for a unit of dye in each cell of each lump."""
    shapes, heat = _Swarm(lumps, normal, right, random, swarm), 0.0
    for steps_left in range(_MOST_STEPS, 0, -1):
        step = _bearable(shapes.score, 1 - heat) if steps_left > 1 else 1 - heat
        shapes.resample(np.exp(step * (shapes.score - shapes.score.max())))
        shapes.sweep(heat := heat + step, _MOVES_A_STEP)
        if heat > 1 - 1e-9:
            break
    amounts, parameters = [], []
    for _ in range(generations):
        shapes.sweep(1.0, _MOVES_A_STEP)
        amounts.append(shapes.amounts())
        parameters.append(shapes.parameters.copy())
    kept = np.concatenate(parameters)
    drawn, strengths = np.concatenate(amounts, axis=1)
    return Posterior(drawn, strengths, [x.shares(kept[:, k]) for k, x in enumerate(lumps)])
