"""What a job asks of a cluster. Requests follow from its size, and double on each retry."""

import math
import os
from typing import Any

from mcfmt import memory
from mcfmt.inverse.lcurve import MOST_BASIS_BYTES, MOST_STEPS
from mcfmt.study.plan import Plan
from mcfmt.study.schema.common import Common
from mcfmt.study.schema.study import Study, Worker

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


def gpu_request(study: Common, *, within_job: bool) -> dict[str, Any]:
    """The resources of a rule that traces photons. `within_job` is Snakemake's `remote_exec`."""
    # Within a Slurm job, srun must not ask for a GPU that sbatch did not.
    count = int("SLURM_GPUS" in os.environ or not within_job)
    return {"gpu": count, **({"gpu_model": study.gpu_model} if study.gpu_model else {})}


def worker_gpu(study: Study, *, within_job: bool) -> dict[str, Any]:
    """The same for a rule with the wildcard `worker`."""
    usual = gpu_request(study, within_job=within_job)
    listed = [worker for worker in study.workers for _ in range(worker.count)]

    def worker_of(wildcards: Any) -> Worker:
        return listed[int(wildcards.worker)] if listed else Worker()

    def count(wildcards: Any) -> int:
        worker = worker_of(wildcards)
        return usual["gpu"] if worker.gpu_model or worker.device not in ("cpu", "scalar") else 0

    def model(wildcards: Any) -> str | None:
        return worker_of(wildcards).gpu_model or study.gpu_model

    return {"gpu": count, "gpu_model": model}


def tracing_minutes(photons: float, threads: int, on_gpu: bool, attempt: int) -> int:
    rate = _PHOTONS_A_GPU_SECOND if on_gpu else _PHOTONS_A_CORE_SECOND * threads
    return _minutes(photons / rate, attempt)


def tracing_megabytes(voxels: int, bins: int, threads: int, attempt: int) -> int:
    """Up to four packed volumes, and float64 tallies: one a thread, the totals, the results."""
    return _megabytes(50 * voxels + 8 * (2 * threads + 16) * bins, attempt)


def _counts(plan: Plan) -> tuple[int, int, int]:
    sources, detectors = map(len, plan.optodes.values())
    return sources, detectors, plan.region.size


def algebra_minutes(plan: Plan, threads: int, attempt: int) -> int:
    return _minutes(4 * math.prod(_counts(plan)) * _ITERATIONS / (_FLOPS * threads), attempt)


def algebra_megabytes(plan: Plan, attempt: int) -> int:
    """The factors in both precisions with their errors, the Krylov basis, and the anatomy."""
    sources, detectors, bins = _counts(plan)
    basis = min(MOST_BASIS_BYTES, 8 * MOST_STEPS * bins) + _BYTES_A_PAIR * sources * detectors
    return _megabytes(40 * (sources + detectors) * bins + basis + 50 * plan.voxels, attempt)


def diffusion_megabytes(plan: Plan, attempt: int) -> int:
    return algebra_megabytes(plan, attempt) + _megabytes(300 * plan.voxels, attempt)


def peak_bytes(plan: Plan, cores: int) -> float:
    """A realistic figure for one machine, where the requests above are cautious ones."""
    sources, detectors, bins = _counts(plan)
    algebra = 2e8 + 24 * (sources + detectors) * bins + _BYTES_A_PAIR * sources * detectors
    algebra += min(MOST_BASIS_BYTES, 8 * min(MOST_STEPS, sources * detectors) * bins)
    side_by_side = min(cores, len(plan.study.cases))
    return 4e8 + 60 * plan.voxels + side_by_side * algebra


def require_memory(plan: Plan) -> None:
    sources, detectors, bins = _counts(plan)
    pairs = sources * detectors * (_BYTES_A_PAIR if plan.study.measurements.simulated else 24)
    memory.require(
        12 * (sources + detectors) * bins + pairs,
        f"{sources:,} sources and {detectors:,} detectors on {bins:,} voxels",
        "raise region.binning, shrink region.box, or use fewer optodes",
    )
