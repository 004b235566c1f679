"""The threads, memory, minutes and GPUs that each rule asks for."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from mcfmt.jobs import console
from mcfmt.launch.study_run import StudyRun
from mcfmt.pipeline import dispatch, greens, tracing
from mcfmt.study import resources
from mcfmt.study.plan import Plan
from mcfmt.study.schema.study import Worker

Resources = dict[str, Any]


class Requests:
    """Any study's."""

    def __init__(self, run: StudyRun) -> None:
        self._run, self.study = run, run.study
        # Within a Slurm job, srun must not ask for a GPU that sbatch did not.
        in_job = run.workflow.remote_exec
        self._gpus = "SLURM_GPUS" in os.environ if in_job else run.options.may_ask_for_gpus

    def share_of_cores(self, jobs: int, most: int = 256) -> int:
        """Return the threads for each of this many jobs. A cluster's profile sets its own."""
        return min(most, max(1, (self._run.cores or 1) // jobs))

    def all_cores(self, wildcards: Any) -> int:
        return self.share_of_cores(1)

    def gpu(self, model: str | None, wanted: bool = True) -> Resources:
        """Return the resources for one GPU, of any model or of this one."""
        if not (wanted and self._gpus):
            return {"gpu": 0}
        # Snakemake's Slurm executor refuses a model with a hyphen, such as a100-80gb.
        if model and "-" in model and self._run.on_cluster:
            return {"gpu": 0, "slurm_extra": f"--gpus-per-node={model}:1"}
        return {"gpu": 1, "gpu_model": model} if model else {"gpu": 1}

    def _is_on_gpu(self, wildcards: Any) -> bool:
        return self.study.device == "cuda"

    def tracing(self, photons: Callable[[Any], float], megabytes: int = 0) -> Resources:
        """`photons` is a function of the wildcards."""
        return {
            **self.gpu(self.study.gpu_model),
            "mem_mb": lambda wildcards, attempt: megabytes * attempt,
            "runtime": lambda wildcards, threads, attempt: resources.tracing_minutes(
                photons(wildcards), threads, self._is_on_gpu(wildcards), attempt
            ),
        }


class TomographyRequests(Requests):
    def _sized(self, wildcards: Any, request: Callable[..., float]) -> float:
        """Return a request that follows from the study's size. It is 1 until the files are here."""
        with console.exit_on_bad_input():
            return 1 if self._run.awaits_downloads else self._run.ask(request, wildcards)

    def block_threads(self, wildcards: Any) -> float:
        return self._sized(wildcards, lambda plan: self.share_of_cores(len([*greens.blocks(plan)])))

    def algebra_threads(self, wildcards: Any) -> int:
        """Return half a case's share of the cores: NumPy and SciPy each spin a pool of threads.

        Matrix products of this size gain little beyond eight threads. A user's limit holds.
        """
        limit = os.environ.get("OPENBLAS_NUM_THREADS", "")
        most = min(8, int(limit) or 8) if limit.isdecimal() else 8
        return self.share_of_cores(2 * len(self.study.cases), most)

    def workers(self) -> list[Worker]:
        with console.exit_on_bad_input():
            return dispatch.workers_of(self.study, self._run.cores)

    def worker(self, wildcards: Any) -> Worker:
        return self.workers()[int(wildcards.worker)]

    def _is_on_gpu(self, wildcards: Any) -> bool:
        own = self.worker(wildcards).device if wildcards.get("worker") else None
        return (own or self.study.device) == "cuda"

    def _tracing(self, photons: Callable[..., float]) -> Resources:
        def memory(wildcards: Any, threads: int, attempt: int) -> float:
            def of(plan: Plan) -> int:
                tallies = resources.tallies(plan)
                return resources.tracing_megabytes(plan.voxels, tallies, threads, attempt)

            return self._sized(wildcards, lambda plan: max(map(of, plan.each())))

        return self.tracing(lambda wildcards: self._sized(wildcards, photons)) | {"mem_mb": memory}

    def block(self) -> Resources:
        def photons(plan: Plan, folder: str, block: str) -> int:
            role, numbers = greens.numbers_in(plan, block)
            return len(numbers) * tracing.task_of(plan, folder, role, numbers[0]).photons

        return self._tracing(photons)

    def baseline(self) -> Resources:
        asked = self._tracing(lambda plan: 0)
        return {name: asked[name] for name in ("mem_mb", "runtime")}

    def of_worker(self, *, calibrating: bool) -> Resources:
        def gpu(name: str, wildcards: Any) -> Any:
            worker = self.worker(wildcards)
            wanted = bool(worker.gpu_model) or worker.device not in ("cpu", "scalar")
            return self.gpu(worker.gpu_model or self.study.gpu_model, wanted).get(name)

        models = [worker.gpu_model or self.study.gpu_model for worker in self.study.workers]
        names = {name for model in models or [self.study.gpu_model] for name in self.gpu(model)}
        asked = self._tracing(lambda plan: 0 if calibrating else self._photons_of_range(plan))
        return asked | {name: partial(gpu, name) for name in names}

    def _photons_of_range(self, plan: Plan) -> float:
        """A worker's share is not known before calibration, and may be nearly all."""
        total = sum(
            task.photons
            for body in plan.traced_bodies
            for name in plan.folders
            for task in tracing.tasks_of(plan.of(body), name)
        )
        return total / len(self.workers()) if self.study.dispatch == "equal" else total

    def algebra(
        self, megabytes: Callable[[Plan, int], int] = resources.algebra_megabytes
    ) -> Resources:
        return {
            "mem_mb": lambda w, attempt: self._sized(w, lambda plan: megabytes(plan, attempt)),
            "runtime": lambda w, threads, attempt: self._sized(
                w, lambda plan: resources.algebra_minutes(plan, threads, attempt)
            ),
        }

    def diffusion(self) -> Resources:
        return self.algebra(resources.diffusion_megabytes)

    def fitting(self) -> Resources:
        return self.algebra(resources.fitting_megabytes)

    def fitting_with_top_ups(self) -> Resources:
        def minutes(threads: int, attempt: int, plan: Plan, method: str) -> int:
            own = resources.algebra_minutes(plan, threads, attempt)
            if not (functions := greens.adaptive(plan, method)):
                return own
            most = sum(each.task.photons for role in functions.values() for each in role)
            return own + resources.tracing_minutes(most, threads, False, attempt)

        return self.fitting() | {
            "runtime": lambda w, threads, attempt: self._sized(
                w, partial(minutes, threads, attempt)
            )
        }
