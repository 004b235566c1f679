"""Tikhonov's problem with a yield that cannot be negative, or with an L1 term."""

import itertools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse.linalg import LinearOperator

from mcfmt.inverse.tikhonov import MOST_ITERATIONS, OnProgress, Problem
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

# A gradient's error reaches the image magnified by 1 / λ.
_TOLERANCE_OVER_LAMBDA = 1e-2
# A change will do for an error bar once 0.2 / √λ steps move it by under this share of itself.
_SETTLED = 0.06


class Constrained:
    """The objective with 2 μ ‖x‖₁ added; μ is `sparsity` times the least at which the image
    vanishes. A signed image is the difference of two non-negative parts, on which that is linear.
    """

    def __init__(self, problem: Problem, weight: float, nonnegative: bool, sparsity: float) -> None:
        self._problem, self._weight, self._sparsity = problem, weight, sparsity
        self._signs = np.array([[1.0]] if nonnegative else [[1.0], [-1.0]])
        self._right = problem.operator.rmatvec(problem.data)
        self._scale = np.abs(self._right).max()

    def solve(self, progress: OnProgress | None = None) -> tuple[Floats, int]:
        """Return the unknowns, and the iterations taken."""
        iterations = 0

        def count(_: Floats) -> None:
            nonlocal iterations
            iterations += 1
            if progress:
                progress(iterations, MOST_ITERATIONS)

        normal, start = self._problem.normal(self._weight), 0 * self._right
        tolerance = _TOLERANCE_OVER_LAMBDA * min(self._weight, 1e-3)
        return self._step(normal, start, -self._right, count, gtol=tolerance), iterations

    def changes(self, solution: Floats, errors: Floats) -> Iterator[Floats]:
        """How the `solution` moves, roughly, when each of `errors` is added to the data."""
        problem = self._problem
        slope = problem.normal(self._weight) @ solution - self._right
        normal = problem.normal(self._weight, rough=True)
        for error in errors:
            moved = slope - problem.rough.rmatvec(error)
            yield self._step(
                normal, solution, moved, _until_settled(self._weight), gtol=0, maxcor=5
            )

    def _step(
        self,
        normal: LinearOperator,
        start: Floats,
        slope: Floats,
        callback: Callable[[Floats], None],
        **options: Any,
    ) -> Floats:
        """From `start`, where the smooth part of the objective has this `slope`, to the least."""
        signs, scale = self._signs, self._scale
        linear = (signs * slope / scale + self._sparsity).ravel()

        def joined(parts: Floats) -> Floats:
            return (signs * parts.reshape(len(signs), -1)).sum(axis=0)

        def objective(parts: Floats) -> tuple[float, Floats]:
            curved = (signs * (normal @ joined(parts))).ravel()
            return parts @ (curved / 2 + linear), curved + linear

        found = minimize(
            objective,
            0 * linear,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(-np.maximum(signs * start / scale, 0).ravel(), np.inf),
            callback=callback,
            options={"maxiter": MOST_ITERATIONS, "maxfun": MOST_ITERATIONS, "ftol": 0} | options,
        )
        if found.status == 1:
            logger.warning(
                "the constrained solver had not converged after %d iterations; use a larger λ",
                found.nfev,
            )
        return scale * joined(found.x)


def _until_settled(weight: float) -> Callable[[Floats], None]:
    steps, stride = itertools.count(1), max(3, round(0.2 / weight**0.5))
    earlier: Floats = np.zeros(1)

    def check(now: Floats) -> None:
        nonlocal earlier
        if next(steps) % stride == 0:
            if np.linalg.norm(now - earlier) <= _SETTLED * np.linalg.norm(now):
                raise StopIteration
            earlier = now

    return check
