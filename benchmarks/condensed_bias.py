"""Condensed scattering beside exact, in fluence and detected light.

For each kind of quantity it gives the difference that is largest after allowing for its own noise.
"""

import argparse
import logging
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scenes import Scene
from throughput import usable_scenes

import mcfmt
from mcfmt.scene.surface.placement import place

RINGS = (0, 1, 2, 4, 7)  # the edges, in mm around the beam


def tubes(mua: float, mus: float) -> Scene:
    """The first paper's phantom, lit between two of its water-filled glass tubes."""
    slab = mcfmt.Box((0, 0, 0), (13.5, 40.5, 40)), mcfmt.Medium(mua=mua, mus=mus, g=0.9, n=1.33)
    parts = [
        (mcfmt.Cylinder((6.75, y, 0), (6.75, y, 40), r), mcfmt.Medium(mua=0, mus=0, g=0, n=n))
        for y in (8.25, 16.25, 24.25, 32.25)
        for r, n in ((1.6, 1.52), (1.1, 1.33))
    ]
    body = mcfmt.Volume.from_shapes([slab, *parts], voxel=0.5)
    return Scene(body, (0, 18, 20), (1, 0, 0), (14, 26))


def sheet() -> Scene:
    """Two transport lengths thick, so that light leaves before it is diffuse."""
    medium = mcfmt.Medium(mua=0.02, mus=10, g=0.9, n=1.37)
    return Scene(
        mcfmt.Volume.box((2, 30, 30), voxel=1, medium=medium), (0, 15, 15), (1, 0, 0), (0, 1)
    )


def quantities(scene: Scene, **options: object) -> dict[str, np.ndarray]:
    body, start, way = scene.volume, np.array(scene.position), np.array(scene.direction)
    rings = [
        mcfmt.Detector(start, way, inner_radius=inner, radius=outer)
        for inner, outer in pairwise(RINGS)
    ]
    fibre = mcfmt.Detector(start, way, inner_radius=0.5, radius=3, na=0.5)
    far = place(body, mcfmt.Detector(start + 100 * way, -way, radius=5))
    run = mcfmt.simulate(
        body,
        mcfmt.Pencil(start, way),
        detectors=[*rings, fibre, far],
        region=scene.region,
        variance_reduction=True,
        **options,
    )
    fluence, layers = run.fluence.astype(float), range(0, scene.depths[1] + 1, scene.binning)
    discs = [
        replace(scene, depths=(depth, depth)).discs(radius)[0]
        for depth in layers
        for radius in (1.5, 6)
    ]
    return {
        "Fluence": np.array([fluence[disc].sum() for disc in discs if disc.any()]),
        "Detected": run.detected,
    }


def compare(name: str, scene: Scene, seeds: int, **options: object) -> None:
    scene = replace(scene, binning=round(1 / scene.volume.grid.voxel))
    exact, condensed = (
        [quantities(scene, scattering=kind, seed=first + k, **options) for k in range(seeds)]
        for first, kind in ((0, "exact"), (seeds, "condensed"))
    )
    cells = []
    for key in exact[0]:
        base, other = (np.array([run[key] for run in runs]) for runs in (exact, condensed))
        mean = base.mean(axis=0)
        kept = mean > 0
        bias = other.mean(axis=0)[kept] / mean[kept] - 1
        error = np.sqrt((base.var(0, ddof=1) + other.var(0, ddof=1)) / seeds)[kept] / mean[kept]
        worst = np.argmax(np.abs(bias) - 2 * error)
        cells.append(
            f"{100 * bias[worst]:+.2f} ± {100 * error[worst]:.2f} ({100 * np.median(error):.2f})"
        )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    own = {"tubes1": tubes(0.23, 6.8), "tubes2": tubes(0.07, 18), "sheet": sheet()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["slab1", "slab2", *own, "digimouse"])
    parser.add_argument("--photons", type=int, default=100_000, help="in each run")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="for the atlas")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    scenes = own | usable_scenes(
        [name for name in options.scenes if name not in own], options.data_dir
    )
    print("Measured, in %. In brackets is the median error of that kind.\n")
    print("| Scene | Fluence | Detected |\n|---|---|---|")
    for name in filter(scenes.__contains__, options.scenes):
        scene = replace(scenes[name], volume=scenes[name].volume._with(surface="smooth"))
        compare(name, scene, options.seeds, photons=options.photons, device=options.device)


if __name__ == "__main__":
    main()
