"""Whole runs of `mcfmt run` on two cores, beside an earlier commit's, in alternating turns.

Each turn starts without results or a kept anatomy. The first may still compile some code. CPU time
is that of all of a run's processes, and memory the peak of their sum, with shared pages counted
once. The mouse needs Digimouse below MCFMT_DATA.
"""

import argparse
import io
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import animal_scans
import numpy as np
import psutil
import trunk_scans

from mcfmt.study.geometry.derived import atlas_file

ROOT = Path(__file__).resolve().parents[1]
BODIES: dict[str, tuple[Callable[[int, Path], None], Sequence[str]]] = {
    "trunk": (trunk_scans.write_trunk, trunk_scans.SCANS),
    "mouse": (animal_scans.write_animal, animal_scans.SCANS[:2]),
}
# What each is held against. No earlier commit takes a mouse from its CT.
EARLIER = {"small": "a376716", "trunk": "a376716", "phantom": "589770c", "mouse": None}
_EXAMPLES = {"small": "config/small.yaml", "phantom": "config/config.yaml"}


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float


def body_folder(name: str, seed: int, out: Path) -> Path | None:
    """It is made once, and kept. None for a mouse without its atlas."""
    folder = out / f"{name}{seed}"
    data = Path(os.environ.setdefault("MCFMT_DATA", str(Path("data").absolute())))
    if name == "mouse" and not atlas_file(data).exists():
        print("The mouse is left out: MCFMT_DATA lacks atlases/digimouse.mat", file=sys.stderr)
        return None
    if not (folder / "truth.json").exists():
        BODIES[name][0](seed, folder)
    return folder


def _unpacked(commit: str, out: Path) -> Path:
    if not (tree := out / commit).exists():
        command = ["git", "archive", "--end-of-options", commit]
        if (done := subprocess.run(command, cwd=ROOT, capture_output=True, check=False)).returncode:
            sys.exit(f"error: git has no commit {commit}; run this in a full clone")
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as files:
            files.extractall(tree, filter="data")
    return tree


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):  # one has just ended
        every = (each.memory_full_info() for each in [process, *process.children(recursive=True)])
        return sum(getattr(each, "pss", each.rss) for each in every)
    return 0


def run(tree: Path, study: Path, work: Path, out: Path, *options: str) -> Cost:
    env = os.environ | {"PYTHONPATH": str(tree / "src"), "XDG_CACHE_HOME": str(out / "cache")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "mcfmt", "run", study, "--out", work, "--cores", "2", *options]
    cpu, start, peak = _cpu_of_children(), time.perf_counter(), 0
    with (out / "run.log").open("w") as log:
        process = psutil.Popen(command, env=env, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.25)
    if process.returncode:
        sys.exit(f"error: {study} failed in {tree}; see {log.name}")
    return Cost(_cpu_of_children() - cpu, time.perf_counter() - start, peak / 1e9)


def turn(tree: Path, studies: Sequence[Path], out: Path, *options: str) -> list[Cost]:
    for folder in ("work", "cache/mcfmt/anatomies", "cache/mcfmt/scans"):
        shutil.rmtree(out / folder, ignore_errors=True)
    return [run(tree, tree / study, out / "work", out, *options) for study in studies]


def _whole(costs: Sequence[Cost]) -> Cost:
    cpu, wall, gigabytes = np.transpose(costs)
    return Cost(cpu.sum(), wall.sum(), gigabytes.max())


def _print_row(name: str, commit: str | None, costs: np.ndarray) -> None:
    """`costs` is [turn, tree, quantity]. A ratio is of neighbours in time, which met one load."""
    now, cells = np.median(costs[:, 0], axis=0), ["", "", "", ""]
    if commit:
        before, ratios = np.median(costs[:, 1], axis=0), costs[:, 0, 0] / costs[:, 1, 0]
        span = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        cells = [commit, f"{before[0]:.0f}", f"{before[2]:.2f}", span]
    print(
        f"| {name} | {now[0]:.0f} | {now[1]:.0f} | {now[2]:.2f} | {' | '.join(cells)} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(EARLIER)[1:], help=", ".join(EARLIER))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seed", type=int, default=201, help="of the bodies")
    parser.add_argument("--out", type=Path, default=Path("results/studies"), help="keeps them")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(EARLIER):
        parser.error(f"there is no study {unknown.pop()}")
    (out := options.out.absolute()).mkdir(parents=True, exist_ok=True)
    print(f"Measured: medians of {options.turns} turns.\n")
    print("| Study | CPU-s | Seconds | GB | Beside | Its CPU-s | Its GB | CPU time over its |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.studies:
        commit = EARLIER[name]
        trees = [ROOT, _unpacked(commit, out)] if commit else [ROOT]
        if name in _EXAMPLES:
            studies = [Path(_EXAMPLES[name])]
        elif folder := body_folder(name, options.seed, out):
            studies = [folder / f"{scan}.yaml" for scan in BODIES[name][1]]
        else:
            continue
        for tree in trees:  # to compile the photons' code
            turn(tree, [Path(_EXAMPLES["small"])], out, "--until", "jacobian")
        turns = [[turn(tree, studies, out) for tree in trees] for _ in range(options.turns)]
        if name == "mouse":
            _print_row("mouse, from its CT", commit, np.array(turns)[:, :, 0])
        else:
            wholes = np.array([[_whole(costs) for costs in each] for each in turns])
            _print_row(name + f", {len(studies)} scans" * bool(studies[1:]), commit, wholes)
        if studies[1:]:
            _print_row(f"{name}, a further scan", commit, np.array(turns)[:, :, 1])


if __name__ == "__main__":
    main()
