"""A run of the workflow: its studies, their downloads, and its start and end."""

import gc
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from threadpoolctl import threadpool_limits

from mcfmt.errors import InputError
from mcfmt.io.formats.download import download
from mcfmt.jobs import console, job
from mcfmt.jobs.claim import is_superseded
from mcfmt.jobs.pace import Cost
from mcfmt.jobs.workers import Workers, run_script
from mcfmt.launch import failures
from mcfmt.launch.commentary import Commentary
from mcfmt.launch.options import Options
from mcfmt.launch.staleness import Expected
from mcfmt.launch.start import as_typed, companion, plan_study
from mcfmt.launch.study_run import StudyRun
from mcfmt.launch.summary import summarise
from mcfmt.pipeline.estimate import costs
from mcfmt.study.plan import Plan

_GRACE_SECONDS = 2
_FUNCTION = re.compile(r".+/(?:mc|mc_blind|data)/greens/(?:source|detector)_\d+\.h5")


class Run:
    """Takes the Snakefile's own `workflow`, `config`, `rules` and `checkpoints`."""

    def __init__(
        self, workflow: Any, config: Mapping[str, Any], rules: Any, checkpoints: Any
    ) -> None:
        gc.freeze()  # searching the imported modules for garbage would take a second
        logging.getLogger("mcfmt").addHandler(logging.NullHandler())
        self._workflow, files, given = workflow, workflow.configfiles, workflow.config_settings
        with console.exit_on_bad_input():
            main = plan_study(
                as_typed(config, files, given),
                files,
                given.config or {},
                changed_folder=workflow.overwrite_workdir is not None,
            )
            # The rule `paper` needs the other two papers' studies in the same graph.
            others = ("accuracy", "two_step") * getattr(main.study, "compare_with_paper", False)
            plans = [main, *(companion(kind, main) for kind in others)]
            self.options = Options.given() if workflow.is_main_process else Options()
        self.folders = {"results": main.results} | {each.study.kind: each.results for each in plans}
        self._source = source = Path(str(workflow.current_basedir)).absolute()
        self._rules, self._workers = rules, Workers()
        self._constraints: dict[str, str] = {}
        expected = cache(lambda: Expected(_defined(rules, source), self._constraints, self.folders))

        def wait(study: str) -> None:
            checkpoints.downloads.get(study=study)

        runs = [StudyRun(plan, workflow, source, self.options, expected, wait) for plan in plans]
        self.main, self._started = runs[0], time.time()
        self.by_kind = {each.study.kind: each for each in runs}
        self.by_name = {each.study.name: each for each in runs}
        if not workflow.is_main_process and any(is_superseded(plan.results) for plan in plans):
            raise SystemExit(0)  # before Snakemake clears this job's outputs
        self._commentary = Commentary(self._costs, lambda: self.main.cores)

    def _costs(self) -> dict[str, Cost]:
        plan = self.main.plan
        return costs(plan) if isinstance(plan, Plan) and self.main.is_prepared else {}

    def inline(self, script: str, names: Mapping[str, Any]) -> None:
        """Run a script in a thread of Snakemake's, given the `locals()` of a `run:` block.

        A process would cost a light job more than its work, and photon jobs share compiled code.
        """
        run_script(self._source / "scripts" / script, SimpleNamespace(**names))

    def apart(self, script: str, names: Mapping[str, Any]) -> None:
        """Run a script in a worker, unless this process has only that one job, as on a cluster."""
        if self._workflow.is_main_process:
            self._workers.run(self._source / "scripts" / script, names)
        else:
            with threadpool_limits(names["threads"], "blas"), console.exit_on_bad_input():
                self.inline(script, names)

    def constrain(self, **constraints: str) -> dict[str, str]:
        """Note wildcards' constraints, by which stale files are told from a user's own."""
        self._constraints |= constraints
        return constraints

    @property
    def functions_asked_for(self) -> list[str]:
        return [target for target in self.options.targets if _FUNCTION.fullmatch(target)]

    def prepare(self) -> None:
        """Call this once every rule is defined, and so before Snakemake looks at any file."""
        if not self._workflow.is_main_process:
            return
        if not self._rules.html_report.output.page.startswith("results/"):
            with console.exit_on_bad_input():
                raise InputError("module: its results cannot have a prefix; remove that")
        targets = self.options.targets
        for each in self.by_name.values():
            if each.downloads:
                for receipt in Path(each.results).glob("download*.done"):
                    receipt.unlink()
            elif each is self.main or "paper" in targets or each.results in " ".join(targets):
                each.prepare()
        _note_interrupts(leave_soon=self.options.local)
        if not self._workflow.modifier.is_main_snakefile():  # a module's `onstart` never runs
            console.suggest_threads()
        elif self.options.runs_jobs and not self._workflow.output_settings.verbose:
            from snakemake.logging import logger

            logger.addFilter(self._commentary)

    def download_receipts(self, wildcards: Any) -> list[str]:
        """They stand in for the files, which Snakemake must never delete or take for patterns."""
        each = self.by_name[wildcards.study]
        numbers = map(each.plan.public_files.index, each.downloads)
        return [f"{each.results}/download_{number}.done" for number in numbers]

    def download(self, wildcards: Any, log: str) -> None:
        file = self.by_name[wildcards.study].plan.public_files[int(wildcards.number)]
        with console.job_log(log):
            download(file.url, file.sha256, self.main.plan.data_dir / file.path)

    def start(self) -> None:
        if self.options.local:
            if self.main.study.device == "cuda":
                from mcfmt.transport.backends.devices import usable_gpus

                with console.exit_on_bad_input():
                    usable_gpus("cuda")
            if not self._workflow.execution_settings.use_threads:
                console.suggest_threads()
        # Jobs that are threads of this process have one core each.
        threadpool_limits(1, "blas")
        # A photon job takes the interpreter back after every batch, and would wait 5 ms each time.
        sys.setswitchinterval(2e-4)
        if not self._workflow.output_settings.quiet:
            self._commentary.start()

    def end(self) -> None:
        self._commentary.end()
        _cancel_timers()
        for each in (each for each in self.by_name.values() if each.is_prepared):
            summarise(each.plan)
        if failed := self.main.plan.failed:
            failures.tell(failed)
            raise SystemExit(2)

    def fail(self) -> None:
        self._commentary.end()
        _cancel_timers()
        plan = self.main.plan
        if not _interrupted.is_set():
            logs = sorted(Path(plan.results, "logs").rglob("*.log"))
            logs = [log for log in logs if log.stat().st_mtime >= self._started]
            if self.options.keep_going and isinstance(plan, Plan):
                failures.go_on_without(plan, failures.of_jobs(plan, logs))
            if self.options.until:
                failures.go_on_until(logs)
        console.reassure()


def _defined(rules: Any, source: Path) -> list[Any]:
    """Return this workflow's rules, by their own names even where it is another's module."""
    text = "".join(path.read_text("utf-8") for path in source.glob("rules/*.smk"))
    names = re.findall(r"^ *rule (\w+):", text, re.MULTILINE)
    return [getattr(rules, name) for name in names if rules.has(name)]


def _cancel_timers() -> None:
    """Python would wait for the scheduler's timers before it exits."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and not thread.daemon:
            thread.cancel()


_interrupted = threading.Event()


def _note_interrupts(*, leave_soon: bool) -> None:
    """On Ctrl-C Snakemake waits for its threads, and a thread cannot be stopped.

    Every file is whole or absent, so a local run can simply end.
    """

    def leave() -> None:
        if leave_soon and job.in_progress:
            console.reassure()
            os._exit(130)

    def handle(number: int, frame: Any) -> None:
        _interrupted.set()
        timer = threading.Timer(_GRACE_SECONDS, leave)
        timer.daemon = True
        timer.start()
        raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle)
