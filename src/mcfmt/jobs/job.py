"""A script's view of its job: inputs by name, settings, and results saved with their record."""

import gc
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mcfmt.errors import InputError
from mcfmt.io.store import kinds
from mcfmt.jobs import console, products, records, shelf
from mcfmt.jobs.claim import is_superseded
from mcfmt.jobs.machine import Machine
from mcfmt.jobs.settings import Settings, counted

Reader = Callable[[str], Any]

in_progress: set["Job"] = set()


class Job:
    def __init__(self, snakemake: Any, warnings: Callable[[], list[str]]) -> None:
        self.settings: Settings = snakemake.params.settings
        self.folder, self.wildcards = self.settings.folder, snakemake.wildcards
        self._snakemake, self._warnings, self._start = snakemake, warnings, time.monotonic()

    def paths(self, name: str) -> list[str]:
        """Return the files of the named input."""
        return _listed(self._snakemake.input[name])

    def load(self, name: str, read: Reader = kinds.read) -> Any:
        """Read the named input. It is None where the study has no such file."""
        return next(map(read, self.paths(name)), None)

    def load_each(self, name: str, read: Reader = kinds.read) -> Sequence[Any]:
        return OnDemand(read, self.paths(name))

    def machine(self, device: str | None = None, **dispatch: Any) -> Machine:
        """Return where to trace: on `device`, or else on the study's."""
        resources, threads = self._snakemake.resources, self._snakemake.threads
        return Machine.of(device or self.settings.device, resources, threads, **dispatch)

    def save(self, *results: Any) -> None:
        """Save a result for each of the rule's named outputs, in their order."""
        for result, (_, paths) in zip(results, self._snakemake.output.items(), strict=True):
            if paths:
                self.save_as(result, _listed(paths), self.digest)

    def require_claim(self) -> None:
        if is_superseded(self.folder):
            raise InputError(f"{self.folder}: a later run has taken over, so nothing is saved")

    def save_as(self, result: Any, paths: Sequence[str], digest: str) -> None:
        self.require_claim()
        record = records.Record(
            stage=self._snakemake.rule,
            stage_version=self.settings.version,
            digest=digest,
            seconds=time.monotonic() - self._start,
            warnings=self._warnings(),
            case=self.wildcards.get("case", ""),
            file=paths[0].removeprefix(f"{self.folder}/"),
        )
        products.save(result, self.folder, paths, record)

    def confirm(self) -> None:
        """Write the receipt of a job whose results are not declared."""
        receipt = Path(self._snakemake.output[0])
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()

    def restart_clock(self) -> None:
        """For a job of several results, each of which records its own time."""
        self._start = time.monotonic()

    def restore(self) -> bool:
        """Bring this job's photons back from the shelf, and return whether they were there."""
        return all(shelf.restore(self.folder, str(p), self.digest) for p in self._snakemake.output)

    def earlier(self) -> Any:
        """Return the photons that this job last made with other settings, to be topped up."""
        return shelf.newest(self.folder, str(self._snakemake.output[0]))

    @cached_property
    def digest(self) -> str:
        inputs = counted(
            path for name, _ in self._snakemake.input.items() for path in self.paths(name)
        )
        return self.settings.digest_with(records.digest(self.folder, path) for path in inputs)


def _listed(paths: str | Sequence[str]) -> list[str]:
    return [str(path) for path in ([paths] if isinstance(paths, str) else paths)]


@dataclass(frozen=True)
class OnDemand(Sequence[Any]):
    """Reads an item each time that it is asked for, so that all need not be in memory at once."""

    read: Callable[[Any], Any]
    items: Sequence[Any]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.read(self.items[index])


def own_process() -> AbstractContextManager[None]:
    """Set up a process that only runs scripts. Bad input ends it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # end at once, and without a traceback
    gc.freeze()  # the imported modules need not be searched for garbage
    gc.set_threshold(50_000)
    return console.exit_on_bad_input()


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Open a script's job. Messages go to the rule's log, and warnings to its records too."""
    with ExitStack() as stack:
        if not isinstance(snakemake, SimpleNamespace):  # Snakemake has started a process for it
            stack.enter_context(own_process())
        job = Job(snakemake, stack.enter_context(console.collected_warnings()))
        in_progress.add(job)
        stack.callback(in_progress.remove, job)
        try:
            with console.job_log(snakemake.log[0]):
                yield job
        except Exception:
            # After a failure Snakemake would delete the outputs, which are the later run's by now.
            if not is_superseded(job.folder):
                raise
