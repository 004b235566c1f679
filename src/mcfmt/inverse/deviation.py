"""How much an image would vary with the errors that its data may have."""

import copy

import numpy as np

from mcfmt.inverse.constrained import solve_constrained
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.inverse.tikhonov import Problem
from mcfmt.scene.vectors import Floats

_LOOSER = 30  # than the image's own tolerance


def deviation(
    problem: Problem,
    result: Reconstruction,
    curve: LCurve,
    errors: Floats,
    nonnegative: bool,
    sparsity: float,
) -> Floats:
    """The image is solved again with each of `errors` [draw, row] added. Blur is not counted."""
    data, squares = problem.system.measurements, np.zeros(result.image.shape)
    assert data.sigma is not None
    start = result.image[problem.mask] * problem.norm / problem.stretch
    for error in errors / data.sigma:
        if nonnegative or sparsity:
            other = copy.copy(problem)
            other.data = problem.data + error
            options = {"nonnegative": nonnegative, "sparsity": sparsity, "looser": _LOOSER}
            change = solve_constrained(other, result.lam, start=start, **options)[0] - start  # type: ignore[arg-type]
        else:
            right = problem.operator.rmatvec(error)
            change = problem.solve_roughly(result.lam, right, curve.subspace)
        squares += problem.image(change) ** 2
    return np.sqrt(squares / len(errors))
