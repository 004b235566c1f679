"""In place of Snakemake's account of each job: the step that a run is at, and the time left."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from mcfmt.jobs.pace import Cost, Pace
from mcfmt.progress import duration, to_stderr

_TRACING, _OTHER = "tracing photons", "making figures and tables"
# The rules of each step. Where several steps run at once, the first is named.
_STEPS = {
    _TRACING: "greens greens_range watch shine find_seeds step_two quel_phantom",
    "timing the workers": "calibrate scalar_baseline",
    "solving the diffusion equation": "diffusion",
    "fitting the scan": "fit_body fit_reference screen",
    "making the image": "lcurve reconstruct deviation lifetime dye_image sweep",
    "writing the report": "html_report all",
    _OTHER: "",
    "preparing": "download anatomy optodes jacobian import_greens import_measurements "
    "import_reference simulate_measurements",
}
_STEP_OF = {rule: step for step, rules in _STEPS.items() for rule in rules.split()}
_CHATTER = (
    *("Select jobs to execute", "Execute ", "Removing temporary output", "BUG: Out of jobs"),
    *("Remaining jobs", "Complete log", "Elapsed time"),
)
_SOONEST, _INTERVAL = 2, 10  # seconds between lines: for a new step, and otherwise


class Commentary(logging.Filter):
    """A filter for Snakemake's logger. `costs` gives the modelled ones, and `cores` those of this
    machine; None where jobs wait in a cluster's queue, for a time that nobody knows."""

    def __init__(
        self,
        costs: Callable[[], Mapping[str, Cost]],
        cores: Callable[[], int | None],
        write: Callable[[str], None] = to_stderr,
    ) -> None:
        super().__init__()
        self._costs, self._cores, self._write = costs, cores, write
        self._pace: Pace | None = None
        self._jobs, self._done = Counter[str](), Counter[str]()
        self._running: dict[int, tuple[str, str | None]] = {}  # each one's rule and case
        self._named: set[str] = set()
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._start, self._last = time.monotonic(), -float("inf")

    def filter(self, record: Any) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        with self._lock:
            if event == "run_info" and hasattr(record, "stats"):
                self._begin({rule: n for rule, n in record.stats.items() if rule != "total"})
            elif event == "job_info":
                self._running[record.jobid] = record.rule_name, record.wildcards.get("case")
                if self._pace:
                    self._pace.start(record.jobid, record.rule_name)
            elif event in ("job_finished", "job_error"):
                self._end(record.job_id if event == "job_finished" else record.jobid, event)
        if record.levelno >= logging.WARNING and event != "job_started":
            return not text.startswith(_CHATTER)
        if not self._jobs:  # Snakemake is introducing itself
            return text.startswith("Nothing to be done")
        routine = event in ("run_info", "job_info", "job_started", "job_finished", "progress")
        return not routine and not text.startswith(_CHATTER)

    def _begin(self, jobs: Mapping[str, int]) -> None:
        self._jobs = Counter(jobs)
        if cores := self._cores():
            self._pace = Pace(jobs, self._costs(), cores)

    def _end(self, job: int, event: str) -> None:
        if job in self._running:
            self._done[self._running.pop(job)[0]] += 1
        if self._pace:
            self._pace.end(job, well=event == "job_finished")

    def speak(self) -> None:
        """Write a line if one is due. They come more rarely as a run grows long."""
        with self._lock:
            if not self._running:
                return
            order, now = list(_STEPS), time.monotonic()
            rule, _ = min(self._running.values(), key=lambda job: order.index(_step_of(job[0])))
            step, elapsed = _step_of(rule), now - self._start
            pause = max(_INTERVAL, elapsed / 10) if step in self._named else _SOONEST
            if now - self._last >= pause:
                self._last = now
                self._named.add(step)
                self._write(f"[{elapsed // 60:.0f}:{elapsed % 60 // 1:02.0f}] {self._line(rule)}")

    def _line(self, rule: str) -> str:
        step, notes = _step_of(rule), []
        if (count := self._jobs[rule]) > 1:
            cases = [case for own, case in self._running.values() if own == rule and case]
            notes = [", ".join(cases[:3]) + ", …" * bool(cases[3:])] * bool(cases)
            notes += [f"{self._done[rule]} of {count} done"] * (step in list(_STEPS)[:4])
        line = step + f" ({'; '.join(notes)})" * bool(notes)
        tracing = (name for name in self._jobs if _step_of(name) == _TRACING)
        if self._pace and all(map(self._pace.knows, tracing)):
            return f"{line}; about {duration(self._pace.seconds_left())} left"
        return f"{line}; {self._done.total()} of {self._jobs.total()} jobs done"

    def start(self) -> None:
        """A long job sends no record, so the lines come from a thread."""

        def keep_speaking() -> None:
            while not self._ended.wait(0.5):
                self.speak()

        threading.Thread(target=keep_speaking, daemon=True).start()

    def end(self) -> None:
        self._ended.set()
        with self._lock:
            self._running.clear()
            if self._pace:
                self._pace.remember()


def _step_of(rule: str) -> str:
    return _STEP_OF.get(rule, _OTHER)
