"""Ten minutes on a GPU, with what matters most first: a short check of physics, the speed beside
pmcx, Green's functions, a study, the tunable constants, and the whole physics suite.

It runs from a bare source tree, and writes one file of results, which grows as they come. A part
that needs more of mcfmt's dependencies is named and left out where they are missing.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

import numpy as np
from peers import problem_with, run_mcx
from scenes import ATLASES, CONFIG, SCENES, Scene, scene

import mcfmt
from mcfmt.atomic import replacing
from mcfmt.transport.backends.cpu import usable_cores
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.kernel.thread import Quorum
from mcfmt.transport.packing import Domain
from mcfmt.transport.precision import Goal, trace_all

ROOT = Path(__file__).resolve().parents[1]
PARTS = "check", "rates", "functions", "study", "sweep", "physics"
SUITE_SECONDS, ROUNDS, PHOTONS_A_FUNCTION = 360, 3, 100_000
AS_IN_A_STUDY = {"scattering": "condensed", "variance_reduction": True}
QUORUMS = (1, 12), (3, 12), (6, 12), (10, 12), (14, 12), (6, 0), (6, 6), (6, 18)

# Of the CUDA back end, with the values to try.
CONSTANTS = {
    "THREADS_PER_BLOCK": (64, 256),
    "BLOCKS_PER_MULTIPROCESSOR": (5, 16),
    "MOST_RUNS": (1, 8, 128),
}


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*columns: str) -> str:
    return f"{row(*columns)}\n{'|---' * len(columns)}|"


def rate(scene: Scene, photons: int, **options: object) -> tuple[float, float]:
    """Photons a ms, with all launches and the copy back; and the share absorbed."""
    run = scene.simulate(photons, **options)
    return photons / (1000 * run.transport_seconds), run.energy.absorbed


def as_in_a_study(scene: Scene) -> Scene:
    """With a smooth skin, and bins of 1 mm."""
    binning = round(1 / scene.volume.grid.voxel)
    return replace(scene, volume=scene.volume._with(surface="smooth"), binning=binning)


@dataclass
class Benchmark:
    """Each of `PARTS` is a method that yields lines of Markdown."""

    options: argparse.Namespace
    scenes: dict[str, Scene] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def start(self) -> Iterator[str]:
        device = SCENES["slab1"].simulate(1000, device=self.options.device).device
        yield f"# mcfmt {mcfmt.__version__} on {device}\n"
        installed = {each.name.lower(): each.version for each in metadata.distributions()}
        wanted = "numba", "numba-cuda", "numpy", "pmcx"
        versions = ", ".join(f"{name} {installed[name]}" for name in wanted if name in installed)
        python = platform.python_version()
        yield f"Measured, with {usable_cores()} cores, Python {python}, {versions}."
        for name in self.options.scenes:
            try:
                self.scenes[name] = scene(name, self.options.data_dir)
            except (ImportError, mcfmt.InputError) as error:
                yield f"{name} is left out: {error}."

    def check(self) -> Iterator[str]:
        yield from self._tests("A short check of physics", self.options.k, workers=0)

    def physics(self) -> Iterator[str]:
        workers = min(usable_cores(), 8) if util.find_spec("xdist") else 0
        yield from self._tests("The physics suite", "", workers)

    def _tests(self, title: str, keyword: str, workers: int) -> Iterator[str]:
        command = [sys.executable, "-m", "pytest", "-q", "tests/physics", "-m", "", "-k", keyword]
        command += ["--device", self.options.device, "--tb=line", "-p", "no:cacheprovider"]
        command += ["-n", str(workers)] if workers else []
        yield f"\n## {title}\n\n```"
        try:
            done = subprocess.run(
                command, cwd=ROOT, capture_output=True, text=True, timeout=SUITE_SECONDS
            )
            status, printed = done.returncode, done.stdout + done.stderr
        except subprocess.TimeoutExpired as late:
            status, printed = 1, f"{(late.stdout or b'').decode()}\nstopped after {SUITE_SECONDS} s"
        self.failures += [title.lower()] * bool(status)
        yield "\n".join(printed.strip().splitlines()[-40 if status else -1 :]) + "\n```"

    def _photons_for(self, scene: Scene, seconds: float, **options: object) -> int:
        """Two runs tell the photons' time from that of the tally, which is large in an atlas."""

        def timed(photons: int) -> float:
            return scene.simulate(photons, device=self.options.device, **options).transport_seconds

        fixed, photons = min(timed(100), timed(100)), 10**4
        while (taken := timed(photons) - fixed) < max(seconds / 10, fixed):
            photons *= 8
        return int(photons * seconds / taken)

    def rates(self) -> Iterator[str]:
        yield f"\n## Photons per ms\n\nMedians of {ROUNDS} interleaved rounds."
        problem = problem_with("pmcx")
        yield f"pmcx is left out: {problem}.\n" if problem else "pmcx's time is its kernel's.\n"
        columns = ["Exact", "Condensed", "Absorbed", "pmcx", "Exact over pmcx", "Absorbed in pmcx"]
        styles = [",.0f", ",.0f", ".4f", ",.0f", ".2f", ".4f"][: 3 if problem else 6]
        yield header("Scene", *columns[: len(styles)])
        for name, each in self.scenes.items():
            photons = self._photons_for(each, self.options.seconds)
            rounds = [self._round(each, photons, 1 + k, not problem) for k in range(ROUNDS)]
            yield row(name, *map(format, map(statistics.median, zip(*rounds, strict=True)), styles))

    def _round(self, scene: Scene, photons: int, seed: int, peer: bool) -> list[float]:
        options = {"seed": seed, "device": self.options.device}
        ours, absorbed = rate(scene, photons, **options)
        cells = [ours, rate(scene, photons, scattering="condensed", **options)[0], absorbed]
        if peer:
            theirs = run_mcx("pmcx", scene, photons, seed)
            mua = scene.volume._per_voxel(lambda medium: medium.mua)
            cells += [kernel := photons / theirs["stat"]["runtime"], ours / kernel]
            cells += [float((theirs["flux"][..., 0] * mua).sum()) * scene.volume.grid.voxel**3]
        return cells

    def functions(self) -> Iterator[str]:
        yield "\n## Green's functions\n"
        yield f"Of {PHOTONS_A_FUNCTION:,} photons, as a study traces them.\n"
        yield header("Scene", "ms each, alone", "In a series, with the host's work", "On one core")
        device, count = self.options.device, self.options.functions
        for name in ("slab1", "digimouse"):
            if name not in self.scenes:
                continue
            each = as_in_a_study(self.scenes[name])
            options = {"photons": PHOTONS_A_FUNCTION, **AS_IN_A_STUDY}
            cells = [min(each.simulate(device=device, **options)._busy_seconds for _ in range(3))]
            beam, options["region"] = mcfmt.Pencil(each.position, each.direction), each.region
            for where, more in (({"device": device}, count), ({"device": "cpu", "threads": 1}, 1)):
                seconds = []
                for functions in (1, 1, 1 + more):  # the first compiles, and each packs the body
                    start = time.perf_counter()
                    mcfmt.monte_carlo(each.volume, [beam] * functions, **options, **where)
                    seconds.append(time.perf_counter() - start)
                cells.append((seconds[2] - seconds[1]) / more)
            yield row(name, *(f"{1000 * each:.1f}" for each in cells))

    def study(self) -> Iterator[str]:
        yield "\n## A study\n\n`config/digimouse.yaml`, in wall seconds, with the code compiled.\n"
        if not util.find_spec("snakemake") or "digimouse" not in self.scenes:
            yield "It is left out: it needs all of mcfmt's dependencies, and the scene digimouse."
            return
        yield header("Profile", "Until the Jacobians", "The rest")
        for profile in ("local-gpu", "local-cpu"):
            command = [sys.executable, "-m", "mcfmt", "run", CONFIG / "digimouse.yaml"]
            command += ["--profile", profile, "--config", f"data_dir={self.options.data_dir}"]
            environment, cells = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, []
            with tempfile.TemporaryDirectory() as folder:
                for part in (["--until", "jacobian"], []):
                    start = time.perf_counter()
                    done = subprocess.run(
                        command + part, cwd=folder, env=environment, capture_output=True, text=True
                    )
                    if done.returncode:
                        self.failures.append(f"the study under {profile}")
                        yield f"\n```\n{(done.stdout + done.stderr)[-2000:]}\n```"
                        return
                    cells.append(f"{time.perf_counter() - start:.1f}")
            yield row(profile, *cells)

    def sweep(self) -> Iterator[str]:
        backend = import_module("mcfmt.transport.backends.cuda")
        yield "\n## Quorums\n\nThe rate at each (serve, scatter), over that at the present one.\n"
        yield header("Scene", *map(str, QUORUMS))
        loads = {name: (each, {}) for name, each in self.scenes.items()}
        if "digimouse" in loads:
            loads["digimouse, as in a study"] = as_in_a_study(loads["digimouse"][0]), AS_IN_A_STUDY
        for name, (each, options) in loads.items():
            photons, rates = self._photons_for(each, self.options.seconds / 4, **options), []
            for quorum in (backend.QUORUM, *QUORUMS):
                with mock.patch.object(backend, "QUORUM", Quorum(*map(np.int32, quorum))):
                    rates.append(rate(each, photons, device=self.options.device, **options)[0])
            yield row(name, *(f"{other / rates[0]:.2f}" for other in rates[1:]))
        yield from self._sweep_launches(backend)

    def _sweep_launches(self, backend: ModuleType) -> Iterator[str]:
        name = "digimouse" if "digimouse" in self.scenes else next(iter(self.scenes))
        each, count = as_in_a_study(self.scenes[name]), self.options.functions
        beam, domain = (
            mcfmt.Pencil(each.position, each.direction),
            Domain.of(each.volume, each.region),
        )
        goal = Goal(PHOTONS_A_FUNCTION)
        orders = [
            (
                Experiment(domain, beam, index=k, variance_reduction=True, scattering="condensed"),
                goal,
                None,
            )
            for k in range(count)
        ]

        def busy() -> float:
            with acquire(self.options.device) as device:
                return sum(run._busy_seconds for run in trace_all(orders, device))

        yield "\n## Launches\n"
        yield f"The device's rate for {count} functions in {name}, over the present one.\n"
        yield header("Constant", "Value", "Rate")
        present = min(busy(), busy())
        for constant, values in CONSTANTS.items():
            for value in values:
                with mock.patch.object(backend, constant, value):
                    yield row(constant, value, f"{present / min(busy(), busy()):.2f}")


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), [*SCENES, *ATLASES]
    parser.add_argument("scenes", nargs="*", default=dict.fromkeys(["digimouse", *known]))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, default=Path("gpu-results.md"))
    parser.add_argument("--data-dir", type=lambda text: Path(text).resolve(), default=ROOT / "data")
    parser.add_argument("--seconds", type=float, default=0.5, help="of one of our runs")
    parser.add_argument("--functions", type=int, default=64)
    parser.add_argument("-k", default="hulst", help="the tests of the short check")
    parser.add_argument("--device", default="cuda", help="scalar tries this script without a GPU")
    options, lines = parser.parse_args(), []
    if unknown := set(options.scenes) - set(known):
        parser.error(f"no scene {min(unknown)}; choose from {', '.join(known)}")
    benchmark = Benchmark(options)
    try:
        for part in ("start", *options.parts):
            for line in getattr(benchmark, part)():
                print(line, flush=True)
                lines.append(line)
                with replacing(options.out) as scratch:
                    scratch.write_text("\n".join(lines) + "\n", "utf-8")
    except mcfmt.InputError as error:
        sys.exit(f"error: {error}")
    if benchmark.failures:
        sys.exit(f"error: {benchmark.failures[0]} failed; see {options.out}")


if __name__ == "__main__":
    main()
