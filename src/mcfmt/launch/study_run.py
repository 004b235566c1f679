"""One study within a run of the workflow: its plan, and the settings that its rules take."""

import inspect
import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

from mcfmt.digest import digest_of_code
from mcfmt.errors import InputError, concerning
from mcfmt.jobs import console, records, shelf
from mcfmt.jobs.claim import claim
from mcfmt.jobs.settings import RECEIPT, Settings
from mcfmt.launch import catalogue, failures, staleness
from mcfmt.launch.bundle import PACKAGE
from mcfmt.launch.options import Options
from mcfmt.progress import to_stderr
from mcfmt.study.plan import Plan, StudyFile
from mcfmt.transport.kernel import PHYSICS_VERSION


def one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "none"


class StudyRun:
    """`source` is the workflow's folder. `expected` can be called once every rule is defined."""

    def __init__(
        self,
        plan: StudyFile[Any],
        workflow: Any,
        source: Path,
        options: Options,
        expected: Callable[[], staleness.Expected],
        await_downloads: Callable[[str], object],
    ) -> None:
        self.plan, self.study, self.results = plan, plan.study, plan.results
        self.workflow, self._source, self.options = workflow, source, options
        self._expected, self._await_downloads = expected, await_downloads
        if options.until and options.runs_jobs and workflow.is_main_process:
            with console.exit_on_bad_input():
                plan.download()  # or Snakemake would not see the rule that --until names
        self.downloads = plan.missing_downloads()
        # A job in a process of its own skips the check, which its run has made.
        self.is_prepared = not workflow.is_main_process
        if self.is_prepared:
            plan.failed = failures.stored(plan)

    @property
    def on_cluster(self) -> bool:
        return not self.options.local or bool(self.workflow.remote_exec)

    @property
    def cores(self) -> int | None:
        """Those of this machine, or None where jobs run elsewhere."""
        return None if self.on_cluster else self.workflow.cores

    @property
    def awaits_downloads(self) -> bool:
        return bool(self.downloads and self.plan.missing_downloads())

    def prepare(self) -> None:
        """Check the study, take its folder, and shelve what is stale there."""
        if self.is_prepared:
            return
        self.is_prepared, plan = True, self.plan
        plan.failed |= failures.inherited(plan)
        with console.exit_on_bad_input():
            catalogue.check(plan, local=self.options.local, keep_going=self.options.keep_going)
            console.tell(plan.warnings)
            failures.tell(plan.failed)
            if self.options.runs_jobs:
                claim(self.results)
                failures.store(plan)
                self._tidy()
            elif stale := self._survey()[1]:
                to_stderr(f"a run would also replace what is stale (files: {len(stale)})")

    def _survey(self) -> tuple[list[str], list[str]]:
        plan, in_use = self.plan, []
        if isinstance(plan, Plan):
            bodies = plan.traced_bodies
            in_use = [f"{self.results}/{b}/{name}/greens" for b in bodies for name in plan.folders]
        return staleness.survey(self.results, self._expected(), in_use)

    def _tidy(self) -> None:
        expected, report = self._expected(), f"{self.results}/report.html"
        for path in records.files_in(self.results):
            if path.endswith(RECEIPT) and expected.maker(path):
                Path(path).unlink()
        current, stale = self._survey()
        for path in stale:
            shelf.shelve(self.results, path)
            shelf.remove_empty_folders(self.results, path)
        if stale:
            where = f"{shelf.shelf_of(self.results)} (files: {len(stale)})"
            to_stderr(f"what no longer belongs to the study is now in {where}")
        staleness.order_times(current, expected)
        # Snakemake looks no further than a target that exists.
        if report in current and not all(Path(each).exists() for each in expected.inputs(report)):
            Path(report).unlink()
        # A run that finds nothing to do would end well, in spite of its failed cases.
        for name in ("report.html", "tables/amounts.csv") if self.plan.failed else ():
            Path(self.results, name).unlink(missing_ok=True)

    def ask(self, function: Callable[..., Any], wildcards: Any) -> Any:
        """Call a function with the plan of the job's case or body, and the wildcards it names."""
        names = list(inspect.signature(function).parameters)[1:]
        with concerning(self.plan.path):
            return function(self._plan_of(wildcards), *(wildcards[name] for name in names))

    def _plan_of(self, wildcards: Any) -> StudyFile[Any]:
        self.prepare()
        if not (case := wildcards.get("case") or wildcards.get("body")):
            return self.plan
        if case in self.plan.failed:
            raise InputError(f"the case {case} is left out: {self.plan.failed[case]}")
        assert isinstance(self.plan, Plan)
        return self.plan.of(case)

    def files(self, function: Callable[..., Any]) -> Callable[[Any], Any]:
        """Return an input function from a function of the plan. It waits for public files."""

        def inputs(wildcards: Any) -> Any:
            if self.downloads and not self.is_prepared:
                self._await_downloads(self.study.name)
            with console.exit_on_bad_input():
                return self.ask(function, wildcards)

        return inputs

    def uses(self, *keys: str, photons: bool = False, **derived: Callable[..., Any]) -> Any:
        """Return a function for `params.settings`.

        `keys` are attributes of the plan, such as "study.seed", which a script knows by their last
        word. `derived` are functions of the plan. `photons` outlive a change of code.
        """
        functions = {key.rpartition(".")[2]: _attribute(key) for key in keys} | derived
        known: dict[tuple[Any, ...], Settings] = {}

        def settings(wildcards: Any) -> Settings | None:
            if self.awaits_downloads:
                return None
            if (job := tuple(sorted(wildcards.items()))) not in known:
                self._plan_of(wildcards)
                values = {name: self.ask(each, wildcards) for name, each in functions.items()}
                code = digest_of_code(PACKAGE, self._source)
                version = PHYSICS_VERSION if photons else code
                values |= {"wildcards": job}
                known[job] = Settings(values, version, self.results, self.study.device)
            return known[job]

        return settings


def _attribute(key: str) -> Callable[[Any], Any]:
    return lambda plan: attrgetter(key)(plan)
