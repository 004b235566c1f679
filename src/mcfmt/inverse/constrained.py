"""Tikhonov's problem with a yield that cannot be negative, or with an L1 term."""

import logging

import numpy as np
from scipy.optimize import Bounds, minimize

from mcfmt.inverse.tikhonov import MOST_ITERATIONS, OnProgress, Problem
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

# A gradient's error reaches the image magnified by 1 / λ.
_TOLERANCE_OVER_LAMBDA = 1e-2


def solve_constrained(
    problem: Problem,
    weight: float,
    *,
    nonnegative: bool,
    sparsity: float,
    progress: OnProgress | None = None,
    start: Floats | None = None,
    looser: float = 1,
) -> tuple[Floats, int]:
    """Add 2 μ ‖x‖₁ to the objective; μ is `sparsity` times the least at which the image vanishes.

    A signed image is the difference of two non-negative ones, on which the L1 term is linear.
    """
    normal, right = problem.normal(weight), problem.operator.rmatvec(problem.data)
    scale = np.abs(right).max()
    signs = np.array([[1.0]] if nonnegative else [[1.0], [-1.0]])
    iterations = 0

    def joined(parts: Floats) -> Floats:
        return (signs * parts.reshape(len(signs), -1)).sum(axis=0)

    def objective(parts: Floats) -> tuple[float, Floats]:
        nonlocal iterations
        iterations += 1
        if progress:
            progress(iterations, MOST_ITERATIONS)
        slope = normal @ (unknowns := joined(parts)) - right / scale
        value = unknowns @ (slope - right / scale) / 2 + sparsity * parts.sum()
        return value, (signs * slope + sparsity).ravel()

    limits = {"maxiter": MOST_ITERATIONS, "maxfun": MOST_ITERATIONS, "ftol": 0}
    found = minimize(
        objective,
        np.maximum(signs * (0 * right if start is None else start / scale), 0).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf),
        options=limits | {"gtol": looser * _TOLERANCE_OVER_LAMBDA * min(weight, 1e-3)},
    )
    if found.status == 1:
        logger.warning(
            "the constrained solver had not converged after %d iterations; use a larger λ",
            iterations,
        )
    return scale * joined(found.x), iterations
