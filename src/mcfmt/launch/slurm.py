"""Mend Snakemake's Slurm executor (2.8), which is an optional extra.

It rejects GPU names with a hyphen, asks for `a100:0`, and waits forever for a job that Slurm has
forgotten, preempted, or listed in sacct as "CANCELLED by" someone.
"""

import os
import shlex
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin  # type: ignore
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry  # type: ignore

_FORGOTTEN = "no longer listed"
_ENDED = {_FORGOTTEN, "COMPLETED", "FAILED", "CANCELLED", "PREEMPTED", "TIMEOUT", "DEADLINE"}
_ENDED |= {"OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL"}


def gpu_options(job: Any) -> str:
    gres, model = job.resources.get("gres"), job.resources.get("gpu_model")
    options = [f"--gres={gres}"] if gres else []
    if count := job.resources.get("gpu", 1 if model else 0):
        options.append(f"--gpus={model}:{count}" if model else f"--gpus={count}")
    return "".join(f" {shlex.quote(option)}" for option in options)


class Executor(plugin.Executor):
    """A job that succeeds leaves a receipt, so its outcome outlasts Slurm's memory of it.

    squeue forgets a job `MinJobAge` after its end, and sacct knows nothing without accounting.
    """

    def _receipt(self, job: Any) -> Path:
        return Path(self.tmpdir, f"{job.jobid}.{job.attempt}.succeeded")

    def get_job_exec_suffix(self, job: Any) -> str:
        # For a job array, the plugin appends arguments to the command.
        return "" if self.array_jobs else f"touch {shlex.quote(str(self._receipt(job)))}"

    async def _states(self) -> dict[str, str] | None:
        """None unless squeue is sure to list every job that has yet to end."""
        if self.array_jobs or self._submitted_job_clusters:
            return None
        command = f"{plugin.query_job_status_squeue(self.run_uuid)} --all"
        return (await plugin.query_job_status(command, self.logger))[0]

    def report_job_success(self, job_info: Any) -> None:
        job_info.aux["reported"] = True
        super().report_job_success(job_info)

    def report_job_error(self, job_info: Any, *arguments: Any, **keywords: Any) -> None:
        job_info.aux = (job_info.aux or {}) | {"reported": True}
        super().report_job_error(job_info, *arguments, **keywords)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        # When its own query fails, the plugin neither reports a job nor hands it back.
        async for _ in super().check_active_jobs(active_jobs):
            pass
        unsettled = [each for each in active_jobs if "reported" not in each.aux]
        states = await self._states() if unsettled else None
        for each in unsettled:
            state = None if states is None else states.get(each.external_jobid, _FORGOTTEN)
            if state not in _ENDED:
                each.aux.pop("ended", None)  # Slurm may have requeued it
                yield each
            elif not self._settle(each, state):
                yield each

    def _settle(self, submitted: Any, state: str) -> bool:
        """Report an ended job, unless its receipt may still be on its way through the network."""
        waited = time.monotonic() - submitted.aux.setdefault("ended", time.monotonic())
        if self._receipt(submitted.job).exists():
            self.report_job_success(submitted)
        elif waited > self.workflow.execution_settings.latency_wait:
            message = f"Slurm job {submitted.external_jobid} did not succeed, and is {state}. "
            self.report_job_error(
                submitted, message, aux_logs=[str(submitted.aux["slurm_logfile"])]
            )
        else:
            return False
        first_pause = self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks = first_pause
        return True


def mend_executor() -> None:
    """Call this before jobs are scheduled."""
    plugin.set_gres_string = gpu_options
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    # A user's own filters, such as SQUEUE_PARTITION, would hide jobs that are alive.
    for name in [name for name in os.environ if name.startswith("SQUEUE_")]:
        del os.environ[name]
