"""What following one sensor's error costs, from pairs of runs of the same photons."""

import argparse

import numpy as np
from scenes import SCENES
from scipy import stats

import mcfmt

# A detector on the far face, and a voxel at mid-depth on the beam's axis.
DETECTORS = [mcfmt.Detector((14, 20.5, 30), (-1, 0, 0), radius=5)]
SENSORS = {"detector": mcfmt.Sensor(detector="1"), "voxel": mcfmt.Sensor(at=(7.5, 20.5, 30.5))}


def overhead(scene: str, sensor: mcfmt.Sensor, photons: int, seed: int) -> float:
    seconds = {}
    for watched in (False, True) if seed % 2 else (True, False):
        options = {"detectors": DETECTORS, "sensors": [sensor] * watched, "threads": 1}
        run = SCENES[scene].simulate(photons, seed=seed, device="cpu", **options)
        seconds[watched] = run.transport_seconds
    return seconds[True] / seconds[False] - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photons", type=int, default=30_000)
    parser.add_argument("--pairs", type=int, default=61)
    options = parser.parse_args()
    print(f"Measured; medians of {options.pairs} interleaved pairs, with 95% intervals.\n")
    print("| Scene | Sensor | Cost |\n|---|---|---|")
    for scene in ("slab1", "slab2"):
        for name, sensor in SENSORS.items():
            costs = np.sort(
                [overhead(scene, sensor, options.photons, k) for k in range(options.pairs)]
            )
            rank = max(int(stats.binom.ppf(0.025, options.pairs, 0.5)), 1)
            interval = f"{costs[rank - 1]:.1%} to {costs[-rank]:.1%}"
            print(f"| {scene} | {name} | {np.median(costs):.1%} ({interval}) |", flush=True)


if __name__ == "__main__":
    main()
