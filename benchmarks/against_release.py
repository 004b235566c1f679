"""This tree beside an earlier commit, in one run and by CPU time, on one thread.

Each tree has a process of its own, and they take turns with the same settings, photons and seeds.
Times hold all of `simulate`, its set-up too, but for the normals, which are found once for a body.
The figure of merit is as in throughput.py, with the variance from each run's own batches.
"""

import argparse
import io
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from scenes import ATLASES, ROULETTE, SCENES, TIME_LIMIT_NS, Scene
from throughput import usable_scenes

from mcfmt.digest import digest_of

ROOT = Path(__file__).resolve().parents[1]
WORKER = """
import pickle, sys, time, mcfmt as m
bodies = {}
while sys.stdin.buffer.peek():
    key, labels, media, frame, ray, binning, gate, options = pickle.load(sys.stdin.buffer)
    if key not in bodies:
        bodies[key] = m.Volume(labels, {k: m.Medium(**each) for k, each in media.items()}, **frame)
    body = bodies[key]
    options |= {"region": m.region(body, binning=binning), "gates": m.Gates(gate)}
    start = time.process_time()
    run = m.simulate(body, m.Pencil(*ray, embedded=True), device="cpu", threads=1, **options)
    pickle.dump((time.process_time() - start, run.fluence, run.fluence_stderr), sys.stdout.buffer)
    sys.stdout.flush()
"""
# What both trees are given, beside weight windows: the surface, and the scattering.
SETTINGS = {"study": ("smooth", "condensed"), "exact": ("voxels", "exact")}

Trace = Callable[[int, int], tuple[float, np.ndarray, np.ndarray]]  # of photons and a seed


@contextmanager
def worker(source: Path) -> Iterator[subprocess.Popen]:
    env = os.environ | {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKER], env=env, **pipes) as process:
        yield process


def tracer(process: Any, scene: Scene, frame: dict[str, Any], **options: Any) -> Trace:
    volume = scene.volume
    media = {label: asdict(medium) for label, medium in volume.media.items()}
    frame = frame | {"voxel": volume.grid.voxel, "origin": volume.grid.origin}
    fixed = volume.labels, media, frame, (scene.position, scene.direction), scene.binning
    key = digest_of(volume, frame)
    options |= {"variance_reduction": True, "roulette": ROULETTE, "fresnel": scene.fresnel}

    def trace(photons: int, seed: int) -> Any:
        run = options | {"photons": photons, "seed": seed}
        pickle.dump((key, *fixed, TIME_LIMIT_NS, run), process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)

    return trace


def photons_for(trace: Trace, seconds: float) -> int:
    fixed = min(trace(64, 0)[0] for _ in range(2))
    photons = 20_000
    while (taken := trace(photons, 0)[0] - fixed) < seconds / 4:  # or the set-up's noise decides
        photons *= 3
    return int(photons * seconds / taken)


def compare(scene: Scene, old: Trace, new: Trace, seeds: int, seconds: float) -> list[str]:
    """The new tree's speed, merits and means, over the old one's."""
    photons, discs = photons_for(old, seconds), scene.discs()
    new(64, 0)  # compiles
    runs: dict[Trace, list[Any]] = {old: [], new: []}
    for seed in range(1, seeds + 1):
        for trace in (old, new) if seed % 2 else (new, old):
            taken, *arrays = trace(photons, seed)
            runs[trace].append(
                [taken, *([a[disc].astype(float) for a in arrays] for disc in discs)]
            )

    def summary(trace: Trace) -> tuple[np.ndarray, ...]:
        taken, *planes = map(np.array, zip(*runs[trace], strict=True))
        signal = [np.median(p[:, 0].mean(0) ** 2 / (p[:, 1] ** 2).mean(0)) for p in planes]
        return taken, np.array(signal), np.array([p[:, 0].mean() for p in planes])

    times, signal, means = map(np.divide, summary(new), summary(old))
    low, quicker, high = np.quantile(1 / times, [0.25, 0.5, 0.75])  # of turns under the same load
    cells = [f"{quicker:.2f} ({low:.2f} to {high:.2f})"]
    return cells + [f"{x:.2f}" for x in quicker * signal] + [f"{x:.3f}" for x in means]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=[*SCENES, *ATLASES])
    parser.add_argument("--commit", default="a376716")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=["study"])
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=3, help="CPU time of one run's photons")
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="for the atlases")
    options = parser.parse_args()
    scenes = usable_scenes(options.scenes, options.data_dir)
    command = ["git", "archive", "--end-of-options", options.commit, "src"]
    if (archive := subprocess.run(command, cwd=ROOT, capture_output=True, check=False)).returncode:
        sys.exit(f"error: git has no commit {options.commit}; run this in a full clone")
    print(f"Measured, with weight windows, over {options.commit}. In brackets are quartiles.\n")
    print("| Scene | Settings | Photons per CPU-s | Merit, middle | far | Mean, middle | far |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        with worker(Path(folder, "src")) as old, worker(ROOT / "src") as new:
            for name, scene in scenes.items():
                scene = replace(scene, binning=round(1 / scene.volume.grid.voxel))
                for label in options.settings:
                    surface, scattering = SETTINGS[label]
                    before, now = (
                        tracer(tree, scene, {"surface": surface}, scattering=scattering)
                        for tree in (old, new)
                    )
                    cells = compare(scene, before, now, options.seeds, options.seconds)
                    print(f"| {name} | {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
