"""Golub–Kahan bidiagonalisation: one run gives the residual and the penalty at every λ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from mcfmt.inverse.tikhonov import Problem, Subspace
from mcfmt.scene.vectors import Floats

_STEPS_AT_ONCE = 25
_BREAKDOWN = 1e-12


@dataclass(frozen=True)
class Spectrum:
    """The problem projected on a Krylov space, in the basis of its singular vectors.

    `energies` are the squared coefficients of the data, and `unreachable` is the rest of its
    squared norm. If `exact`, the space has stopped growing and nothing was approximated.
    """

    squared_values: Floats
    energies: Floats
    unreachable: float
    subspace: Subspace
    exact: bool

    def norms(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """‖Jx − y‖², ‖Γx‖² and the derivative of the latter, at each λ."""
        damping = 1 / (self.squared_values + weights[:, None])
        residual = weights**2 * (damping**2 @ self.energies) + self.unreachable
        moments = self.squared_values * self.energies
        return residual, damping**2 @ moments, -2 * (damping**3 @ moments)


def spectra(problem: Problem, most_steps: int) -> Iterator[Spectrum]:
    """Ever better approximations, ending with an exact one or at `most_steps`."""
    # Only a space that can be exhausted needs the last digits, to tell that it is.
    operator = problem.rough if min(problem.operator.shape) > most_steps else problem.operator
    laplacian = problem.gamma.T @ problem.gamma
    smooth, free = _standard_form(problem)
    left = problem.data - free @ (free.T @ problem.data)
    start = beta = float(np.linalg.norm(left))
    size = min(operator.shape[0] - free.shape[1], operator.shape[1])
    # Memory is taken only as the rows are filled.
    basis, right = np.empty((min(size, most_steps), operator.shape[1])), np.zeros(operator.shape[1])
    alphas: list[float] = []
    betas: list[float] = []
    reported = 0
    for step in range(len(basis)):
        largest = max(alphas, default=0)
        if beta <= _BREAKDOWN * largest:
            break
        left = left / beta
        right = smooth(operator.rmatvec(left)) - beta * right
        # Keeping one side orthogonal is enough to stop singular values from being found twice.
        right -= (basis[:step] @ (laplacian @ right)) @ basis[:step]
        alpha = float(np.linalg.norm(problem.gamma @ right))
        if alpha <= _BREAKDOWN * largest:
            break
        right = basis[step] = right / alpha
        left = operator.matvec(right) - alpha * left
        left -= free @ (free.T @ left)
        beta = float(np.linalg.norm(left))
        alphas.append(alpha)
        betas.append(beta)
        if step + 1 - reported >= max(_STEPS_AT_ONCE, step // 10):
            reported = step + 1
            yield _spectrum(alphas, betas, start, basis, exact=False)
    yield _spectrum(alphas, betas, start, basis, exact=len(alphas) < most_steps)


def _spectrum(
    alphas: list[float], betas: list[float], start: float, basis: Floats, *, exact: bool
) -> Spectrum:
    steps = len(alphas)
    bidiagonal = np.eye(steps + 1, steps) * alphas + np.eye(steps + 1, steps, -1) * betas
    vectors, values, _ = np.linalg.svd(bidiagonal)
    energies, space = (start * vectors[0]) ** 2, Subspace(basis[:steps], bidiagonal.T @ bidiagonal)
    return Spectrum(values**2, energies[:-1], float(energies[-1]), space, exact)


def _standard_form(problem: Problem) -> tuple[Callable[[Floats], Floats], Floats]:
    """A solver for ΓᵀΓ, and an orthonormal basis of the data that costs no penalty to explain.

    The gradient does not see a constant on each connected piece of tissue. Those constants are
    fitted freely, so their data is projected out, and one voxel of each piece is pinned.
    """
    if problem.penalty == "identity":
        return lambda vector: vector, np.empty((len(problem.data), 0))
    laplacian = problem.gamma.T @ problem.gamma
    pieces, piece_of = connected_components(laplacian, directed=False)
    pins = np.zeros(len(piece_of))
    pins[np.unique(piece_of, return_index=True)[1]] = 1
    factors = splu(
        sparse.csc_array(laplacian + sparse.diags_array(pins)),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    free = np.column_stack([problem.operator.matvec(1.0 * (piece_of == k)) for k in range(pieces)])
    vectors, values, _ = np.linalg.svd(free, full_matrices=False)
    return factors.solve, vectors[:, values > _BREAKDOWN * values[0]]
