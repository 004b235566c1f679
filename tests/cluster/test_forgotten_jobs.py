"""Jobs whose end the Slurm executor itself never sees."""

import asyncio
import subprocess
from types import SimpleNamespace

import pytest

slurm = pytest.importorskip("mcfmt.launch.slurm", reason="needs the slurm extra: make setup-all")


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """What becomes of job 7, after two polls, when squeue runs this script."""

    async def all_unsettled(_, jobs):
        for job in jobs:
            yield job

    monkeypatch.setattr(slurm.plugin.Executor, "check_active_jobs", all_unsettled)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def poll(squeue, job_command, latency_wait=0, clusters=()):
        (tmp_path / "squeue").write_text(f"#!/bin/sh\n{squeue}\n")
        (tmp_path / "squeue").chmod(0o755)
        executor, reports = object.__new__(slurm.Executor), []
        vars(executor).update(
            workflow=SimpleNamespace(
                execution_settings=SimpleNamespace(latency_wait=latency_wait),
                executor_settings=SimpleNamespace(init_seconds_before_status_checks=1),
            ),
            logger=SimpleNamespace(debug=print),
            run_uuid="run",
            array_jobs=set(),
            _submitted_job_clusters=clusters,
            _tmpdir=tmp_path,
            report_job_success=lambda _: reports.append("success"),
            report_job_error=lambda *_, **__: reports.append("failure"),
        )
        job = SimpleNamespace(jobid=1, attempt=1)
        subprocess.run(["sh", "-c", f"{job_command} && {executor.get_job_exec_suffix(job)}"])

        async def twice(jobs):
            for _ in range(2):
                jobs = [each async for each in executor.check_active_jobs(jobs)]
            return ["waiting"] * len(jobs)

        submitted = SimpleNamespace(job=job, external_jobid="7", aux={"slurm_logfile": "7.log"})
        return asyncio.run(twice([submitted])) + reports

    return poll


@pytest.mark.parametrize(
    ("squeue", "job_command", "expected"),
    [
        ("echo '8|RUNNING'", "true", "success"),
        ("", "false", "failure"),
        ("echo '7|PREEMPTED'", "false", "failure"),
        ("echo '7|CANCELLED'", "false", "failure"),
        ("echo '7|PENDING'", "false", "waiting"),
        ("echo '7|SUSPENDED'", "false", "waiting"),
        ("exit 1", "false", "waiting"),
    ],
)
def test_a_job_that_has_ended_is_settled_by_its_receipt(outcome, squeue, job_command, expected):
    assert outcome(squeue, job_command) == [expected]


def test_a_receipt_has_time_to_arrive(outcome):
    assert outcome("", "false", latency_wait=60) == ["waiting"]


def test_a_job_on_another_cluster_is_not_taken_for_lost(outcome):
    assert outcome("", "false", clusters={"other"}) == ["waiting"]
