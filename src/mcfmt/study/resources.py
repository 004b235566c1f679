"""What a job asks of a cluster. Requests follow from its size, and double on each retry."""

import math

from mcfmt import memory
from mcfmt.inverse.lcurve import MOST_BASIS_BYTES, MOST_STEPS
from mcfmt.operators.blocks import MOST_CELLS_A_PAIR
from mcfmt.study.plan import Plan

# Cautious rates, several times below what one core does in dense tissue.
_PHOTONS_A_CORE_SECOND = 10_000
_PHOTONS_A_GPU_SECOND = 500_000
_FLOPS = 2e9
_ITERATIONS = 4000
_BYTES_A_PAIR = 400  # its two names, mostly
_START_MINUTES, _START_MB = 5, 1000


def _minutes(seconds: float, attempt: int) -> int:
    return math.ceil((_START_MINUTES + seconds / 60) * 2 ** (attempt - 1))


def _megabytes(size: float, attempt: int) -> int:
    return math.ceil((_START_MB + size / 1e6) * 2 ** (attempt - 1))


def tracing_minutes(photons: float, threads: int, on_gpu: bool, attempt: int) -> int:
    rate = _PHOTONS_A_GPU_SECOND if on_gpu else _PHOTONS_A_CORE_SECOND * threads
    return _minutes(photons / rate, attempt)


def tracing_megabytes(voxels: int, bins: int, threads: int, attempt: int) -> int:
    """Up to four packed volumes, and float64 tallies: one a thread, the totals, the results."""
    return _megabytes(50 * voxels + 8 * (2 * threads + 16) * bins, attempt)


def _counts(plan: Plan) -> tuple[int, int, int]:
    sources, detectors = map(len, plan.optodes.values())
    if plan.emission:  # each band has a function of every detector
        sources, detectors = len(plan.emission.bands), len(plan.emission.bands) * detectors
    return sources, detectors, plan.region.size


def tallies(plan: Plan) -> int:
    """Of one function: the steady light in each bin, and both parts at each frequency."""
    return plan.region.size * (1 + 2 * len(plan.frequencies or ()))


def _wave_bytes(plan: Plan) -> int:
    """Each frequency's transfers as stored, and its functions in both precisions."""
    sources, detectors, bins = _counts(plan)
    return 32 * (sources + detectors) * bins * len(plan.frequencies or ())


def _pair_bytes(plan: Plan) -> int:
    """The pairs in use, and the modelled excitation of all."""
    sources, detectors, _ = _counts(plan)
    return _BYTES_A_PAIR * plan.pairs + 24 * sources * detectors


def flops_an_iteration(plan: Plan) -> int:
    sources, detectors, bins = _counts(plan)
    return 4 * min(sources * detectors, MOST_CELLS_A_PAIR * plan.pairs) * bins


def algebra_minutes(plan: Plan, threads: int, attempt: int) -> int:
    return _minutes(flops_an_iteration(plan) * _ITERATIONS / (_FLOPS * threads), attempt)


def algebra_megabytes(plan: Plan, attempt: int) -> int:
    """The factors in both precisions with their errors, the Krylov basis, and the anatomy."""
    sources, detectors, bins = _counts(plan)
    basis = min(MOST_BASIS_BYTES, 8 * MOST_STEPS * bins) + _pair_bytes(plan) + _wave_bytes(plan)
    return _megabytes(40 * (sources + detectors) * bins + basis + 50 * plan.voxels, attempt)


def diffusion_megabytes(plan: Plan, attempt: int) -> int:
    return algebra_megabytes(plan, attempt) + _megabytes(300 * plan.voxels, attempt)


def fitting_megabytes(plan: Plan, attempt: int) -> int:
    """Three dense tables of pairs by about two thousand unknowns, beside the rest."""
    return diffusion_megabytes(plan, attempt) + _megabytes(48_000 * plan.pairs, attempt)


def peak_bytes(plan: Plan, cores: int, cases: int) -> float:
    """A realistic figure for one machine, where the requests above are cautious ones."""
    sources, detectors, bins = _counts(plan)
    algebra = 2e8 + 24 * (sources + detectors) * bins + _pair_bytes(plan) + _wave_bytes(plan)
    algebra += min(MOST_BASIS_BYTES, 8 * min(MOST_STEPS, plan.pairs) * bins)
    side_by_side = min(cores, cases)
    return 4e8 + 60 * plan.voxels + side_by_side * algebra


def require_memory(plan: Plan) -> None:
    sources, detectors, bins = _counts(plan)
    pairs = sources * detectors * (_BYTES_A_PAIR if plan.study.measurements.simulated else 24)
    memory.require(
        12 * (sources + detectors) * bins + _wave_bytes(plan) // 2 + pairs,
        f"{sources:,} sources and {detectors:,} detectors on {bins:,} voxels",
        "raise region.binning, shrink region.box, or use fewer optodes",
    )
