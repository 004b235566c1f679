"""How much an image would vary with the errors that its data may have."""

import numpy as np

from mcfmt.inverse.constrained import Constrained
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.inverse.tikhonov import Problem
from mcfmt.scene.vectors import Floats


def deviation(
    problem: Problem,
    result: Reconstruction,
    curve: LCurve,
    errors: Floats,
    nonnegative: bool,
    sparsity: float,
) -> Floats:
    """The image is solved again with each of `errors` [draw, row] added. Blur is not counted."""
    sigma = problem.system.measurements.sigma
    assert sigma is not None
    if nonnegative or sparsity:
        solution = result.image[problem.mask] * problem.norm / problem.stretch
        constrained = Constrained(problem, result.lam, nonnegative, sparsity)
        changes = constrained.changes(solution, errors / sigma)
    else:
        rights = map(problem.operator.rmatvec, errors / sigma)
        changes = (problem.solve_roughly(result.lam, right, curve.subspace) for right in rights)
    return problem.image(np.sqrt(np.mean(np.square(list(changes)), axis=0)))
