"""Sample the dye of all regions together, in independent runs that go on until they agree.

A run visits the regions in turn, and moves each one's shape by parallel tempering. Amounts have
either sign. They are integrated out while the shapes move, and are then drawn for those shapes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mcfmt.inference import priors
from mcfmt.inference.diagnostics import error_of_median, r_hat
from mcfmt.inference.dye import kernel
from mcfmt.inference.dye.lump import Lump
from mcfmt.scene.vectors import Floats

RUNS = 8
_MOVES = 32  # tried on each rung in a sweep
_FIRST_SWEEPS = 8
_LANES = 32  # arrays of a multiple of this length leave the vector loops no remainder
_LOST_SIGNAL = 0.2  # the χ² of a region's light that its basis may lack
# Well under what the check allows, since runs that happen to agree end the sampling.
_AIMED_ERROR, _AIMED_R_HAT = 0.0125, 1.05
_DETECTED = 4  # standard errors: about the detection limit


class Effort(NamedTuple):
    """Each run's `draws`, and the most sweeps that it may make for each of them."""

    draws: int
    most_thinning: int


@dataclass(frozen=True, eq=False)
class LumpDraws:
    """The draws of `RUNS` runs, one run after another, from the last `sweeps` sweeps of each.

    `amounts` are those of each region's own lumps. At a draw's shapes, they lie `roots` @ `normals`
    from the best fit. `inside` is the share of them that each region counts.
    """

    amounts: Floats  # [draw, region]
    shares: list[Floats]  # for each region, [draw, cell]
    inside: Floats  # [draw, region, region that counts it]
    roots: Floats  # [draw, region, region]
    normals: Floats  # [draw, region]
    sweeps: int

    @cached_property
    def totals(self) -> Floats:
        """[draw, region]: the dye of all lumps that reach into each region."""
        return np.einsum("dk,dkr->dr", self.amounts, self.inside)

    def is_settled(self, spreads: Callable[[], Floats | float]) -> bool:
        """The runs need agree only beside the further relative errors that `spreads` gives."""
        errors = np.linalg.norm(self.inside.swapaxes(1, 2) @ self.roots, axis=2)
        sizes = np.maximum(np.abs(np.median(self.totals, 0)), _DETECTED * np.median(errors, 0))
        runs = self.totals.T.reshape(len(sizes), RUNS, -1)
        if np.any([*map(error_of_median, runs)] > _AIMED_ERROR * sizes):
            return False
        if max(map(r_hat, runs)) <= _AIMED_R_HAT:
            return True
        normals = np.random.default_rng(0).standard_normal(runs.shape[1:])
        scaled = runs * np.exp(np.multiply.outer(spreads(), normals))
        return max(map(r_hat, scaled)) <= _AIMED_R_HAT


def _shapes(lump: Lump, random: np.random.Generator, count: int) -> Floats:
    shapes = np.empty((count, kernel.LUMPS, kernel.PARAMETERS))
    kernel.draw(shapes, lump.cells, np.array(lump.scales), random)
    return shapes


def _shares(lump: Lump, shapes: Floats) -> Floats:
    dye = np.zeros((len(shapes), lump.cells.shape[1]))
    kernel.add_dye(np.ascontiguousarray(shapes), lump.cells, np.array(lump.scales), dye)
    dye /= dye.sum(axis=1, keepdims=True)
    return dye


def from_prior(lump: Lump, random: np.random.Generator, count: int) -> Floats:
    """[draw, cell]: the share of the dye in each cell."""
    return _shares(lump, _shapes(lump, random, count))


def _basis(normal: Floats, right: Floats) -> Floats:
    """[cell, rank]: images whose signals are orthonormal, and span all that the data can show."""
    norms = np.sqrt(np.maximum(normal.diagonal(), 1e-24 * normal.diagonal().max() + 1e-200))
    values, vectors = np.linalg.eigh(normal / np.outer(norms, norms))
    brightest = max(np.max((right / norms) ** 2), _DETECTED**2)
    needed = np.sum(np.cumsum(values) / len(values) * brightest > _LOST_SIGNAL)
    kept = np.flatnonzero(values > 1e-9)[-_rounded(needed) :]
    basis = vectors[:, kept] / np.sqrt(values[kept]) / norms[:, None]
    return np.pad(basis, ((0, 0), (0, _rounded(needed) - len(kept))))


def _rounded(length: int) -> int:
    return -(-length // _LANES) * _LANES


def _padded(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    shape = map(_rounded, np.max([array.shape for array in arrays], axis=0))
    padded: np.ndarray = np.zeros((len(arrays), *shape), dtype)
    for place, array in zip(padded, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return padded


def _reduced(lumps: Sequence[Lump], normal: Floats, right: Floats) -> tuple[kernel.Problem, Floats]:
    """The problem, and the unit of each region's amount in it, which suits single precision."""
    counts = np.array([lump.cells.shape[1] for lump in lumps])
    places = [slice(end - count, end) for end, count in zip(np.cumsum(counts), counts, strict=True)]
    bases = [_basis(normal[own, own], right[own]) for own in places]
    units = np.array([normal.diagonal()[own].max() + 1e-200 for own in places]) ** -0.5
    each, whole = list(zip(places, bases, units, strict=True)), block_diag(*bases)
    return kernel.Problem(
        cells=_padded([lump.cells for lump in lumps], np.float32),
        scales=np.array([lump.scales for lump in lumps]),
        counts=np.array([_rounded(count) for count in counts]),
        ranks=np.array([basis.shape[1] for basis in bases]),
        rows=_padded([unit * normal[own, own] @ basis for own, basis, unit in each], np.float32),
        data=_padded([right[own] @ basis for own, basis, _ in each], float),
        cross=whole.T @ normal @ whole,
        floor=priors.AMOUNT_FLOOR,
    ), units


class _Run:
    """It starts from the prior, and shares nothing with another."""

    def __init__(
        self, lumps: Sequence[Lump], problem: kernel.Problem, random: np.random.Generator
    ) -> None:
        self._problem, self._random = problem, random
        shapes = np.array([_shapes(lump, random, kernel.RUNGS) for lump in lumps])
        order = np.tile(np.arange(kernel.RUNGS), (len(lumps), 1))
        self._state = shapes, order, np.full(len(lumps), kernel.RIDGE)

    def advance(self, draws: int, thinning: int = 1) -> kernel.Record:
        size = draws, len(self._problem.counts)
        more = (kernel.LUMPS, kernel.PARAMETERS), (), size[1:], ()
        record = kernel.Record(*(np.zeros(size + each) for each in more))
        kernel.advance(self._problem, *self._state, record, thinning, _MOVES, self._random)
        return record


def sample(
    lumps: Sequence[Lump],
    overlaps: Sequence[Floats],
    normal: Floats,
    right: Floats,
    random: np.random.Generator,
    effort: Effort,
    spreads: Callable[[], Floats | float] = float,
) -> LumpDraws:
    """`normal` is JᵀC⁻¹J and `right` is JᵀC⁻¹y, for a unit of dye in each cell of each region.
    `overlaps` has the share of each of those cells that lies in each region, [cell, region].

    Each round is twice as long as the one before, and only the last is kept.
    """
    problem, units = _reduced(lumps, normal, right)
    runs = [_Run(lumps, problem, own) for own in random.spawn(RUNS)]
    sweeps = _FIRST_SWEEPS
    while sweeps < effort.draws:
        for run in runs:
            run.advance(1, sweeps)
        sweeps *= 2
    thinning = 1
    while True:
        records = [run.advance(effort.draws, thinning) for run in runs]
        shapes, amounts, grams, rights = map(np.concatenate, zip(*records, strict=True))
        lower = np.linalg.cholesky(grams * (1 + kernel.RIDGE * np.eye(len(lumps))))
        roots = np.linalg.inv(lower).swapaxes(1, 2)
        shares = [_shares(lump, shapes[:, k]) for k, lump in enumerate(lumps)]
        drawn = LumpDraws(
            amounts=amounts * units,
            shares=shares,
            inside=np.stack([s @ each for s, each in zip(shares, overlaps, strict=True)], axis=1),
            roots=roots * units[:, None],
            normals=(amounts[:, None] @ lower - rights[:, None] @ roots)[:, 0],
            sweeps=effort.draws * thinning,
        )
        if thinning >= effort.most_thinning or drawn.is_settled(spreads):
            return drawn
        thinning *= 2
