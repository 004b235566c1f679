"""Minimise ‖Jx − y‖² + λ σ₁² ‖Γx‖², where σ₁ is J's largest singular value.

Scaling by σ₁² frees λ from the units of J and y. The unknowns are the voxels that hold tissue.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg, eigsh

from mcfmt.errors import InputError, number
from mcfmt.inverse.system import System
from mcfmt.operators.jacobian import Jacobian
from mcfmt.operators.single import SingleJacobian
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

Penalty = Literal["identity", "gradient"]
OnProgress = Callable[[int, int], None]

# The image's relative error is at most the residual's over λ, so the stop is scaled by λ.
_TOLERANCE_OVER_LAMBDA = 1e-3
_TIGHTEST_TOLERANCE = 1e-13
MOST_ITERATIONS = 20_000
# Below this relative sensitivity a voxel is barely seen, so depth weighting raises it no further.
BLIND_BELOW = 0.01


def differences(mask: NDArray[np.bool_]) -> sparse.csr_array:
    """One row for each two face neighbours within `mask`: the one's value less the other's."""
    number = np.full(mask.shape, -1)
    number[mask] = np.arange(mask.sum())
    views = [np.moveaxis(number, axis, 0) for axis in range(mask.ndim)]
    lower = np.concatenate([view[:-1].ravel() for view in views])
    upper = np.concatenate([view[1:].ravel() for view in views])
    both = (lower >= 0) & (upper >= 0)
    identity = sparse.eye_array(int(mask.sum()), format="csr")
    return identity[upper[both]] - identity[lower[both]]


@dataclass(frozen=True, eq=False)
class Subspace:
    """Orthonormal `vectors` (rows) that hold J's leading singular vectors, and JᵀJ among them."""

    vectors: Floats
    normal: Floats

    def preconditioner(self, weight: float) -> LinearOperator:
        """Exact within the subspace. Beyond it J is small, and the penalty alone counts."""
        values, rotation = np.linalg.eigh(self.normal)
        change = (rotation * (weight / (np.maximum(values, 0) + weight) - 1)) @ rotation.T
        size = self.vectors.shape[1]
        return LinearOperator(
            (size, size), lambda r: r + change @ (self.vectors @ r) @ self.vectors
        )


@dataclass(frozen=True, eq=False)
class Scales:
    """What posing a problem costs: σ₁, and the yield for a unit of each unknown."""

    norm: float
    stretch: Floats


class Problem:
    """The operator on the unknowns, scaled to σ₁ = 1, with its data and its penalty Γ.

    `known` are the scales that an earlier stage found for the same arguments.
    """

    def __init__(
        self,
        system: System,
        penalty: Penalty,
        depth_weighting: float = 0.0,
        known: Scales | None = None,
    ) -> None:
        if penalty not in get_args(Penalty):
            raise InputError(f"penalty is {penalty!r}; give one of {get_args(Penalty)}")
        self.system, self.penalty, self.mask = system, penalty, system.model.tissue > 0
        self.stretch = known.stretch if known else np.ones(int(self.mask.sum()))
        power = number("depth_weighting", depth_weighting, least=0, most=1)
        if power and not known:
            self.stretch = (system.sensitivity()[self.mask] + BLIND_BELOW) ** -power
        spread = sparse.eye_array(self.mask.size, format="csc")[:, np.flatnonzero(self.mask)]
        unscaled = system.operator @ aslinearoperator(spread @ sparse.diags_array(self.stretch))
        self.norm = known.norm if known else _largest_singular_value(unscaled)
        self.operator: LinearOperator = unscaled / self.norm
        self.data = system.data

    @cached_property
    def gamma(self) -> sparse.csr_array:
        if self.penalty == "gradient":
            return differences(self.mask)
        return sparse.eye_array(self.operator.shape[1], format="csr")

    @cached_property
    def rough(self) -> LinearOperator:
        """The operator to six digits, in under half the time where it is a plain Jacobian."""
        model, weighted = self.system.model, self.system.weighted
        if type(model) is not Jacobian or model._bands or self.system.operator is not weighted:
            return self.operator
        return SingleJacobian(model, weighted.factors / self.norm, self.stretch)

    def image(self, unknowns: Floats) -> Floats:
        image = np.zeros(self.mask.shape)
        image[self.mask] = unknowns * self.stretch / self.norm
        return image

    def normal(self, weight: float, *, rough: bool = False) -> LinearOperator:
        operator = self.rough if rough else self.operator
        return operator.H @ operator + weight * aslinearoperator(self.gamma.T @ self.gamma)

    def solve_roughly(self, weight: float, right: Floats, subspace: Subspace | None) -> Floats:
        """Solve the normal equations for another right-hand side, well enough for an error bar."""
        guess = subspace and subspace.preconditioner(weight)
        return cg(self.normal(weight), right, rtol=0.03, maxiter=MOST_ITERATIONS, M=guess)[0]

    def solve(
        self, weight: float, subspace: Subspace | None = None, progress: OnProgress | None = None
    ) -> tuple[Floats, int]:
        """The unknowns for λ = `weight`, by conjugate gradients, and the iterations taken."""
        normal, right = self.normal(weight), self.operator.rmatvec(self.data)
        guess = subspace and subspace.preconditioner(weight)
        tolerance = max(_TOLERANCE_OVER_LAMBDA * min(weight, 1e-4), _TIGHTEST_TOLERANCE)
        iterations = 0

        def count(unknowns: Floats) -> None:
            nonlocal iterations
            iterations += 1
            if progress and iterations % 50 == 0:
                # The residual falls about geometrically, which predicts the iterations left.
                reached = np.linalg.norm(normal @ unknowns - right) / np.linalg.norm(right)
                progress(iterations, round(iterations * np.log(tolerance) / np.log(reached)))

        unknowns, failed = cg(
            normal, right, rtol=tolerance, maxiter=MOST_ITERATIONS, callback=count, M=guess
        )
        if failed:
            logger.warning(
                "conjugate gradients had not converged after %d iterations, so the image is "
                "smoother than λ = %.3g implies; use a larger λ",
                iterations,
                weight,
            )
        return unknowns, iterations


def _largest_singular_value(operator: LinearOperator) -> float:
    """By Lanczos. J has no negative entry, so an even start is close to the answer."""
    start = np.full(operator.shape[1], operator.shape[1] ** -0.5)
    rough = float(np.linalg.norm(operator.matvec(start)))
    if rough == 0:
        raise InputError(
            "no measured pair sees the region: the Jacobian is zero; "
            "use more photons, or move the region between the optodes"
        )
    if len(start) == 1:
        return rough
    scaled = operator / rough  # ARPACK's tolerance is relative only for values near one
    (square,) = eigsh(scaled.H @ scaled, 1, v0=start, tol=1e-6, return_eigenvectors=False)
    return rough * float(np.sqrt(square))
