"""A random mouse's folder: its CT, optodes, scans and studies, and the truth for scoring them.

The truth has its own photons, with exact scattering, and its detectors count the excitation
themselves. That leaves the excitation about 8% of noise.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import nibabel
import numpy as np
import yaml
from animals import LABEL, VOXEL, Mouse, Original, Random, waves
from blind_scans import drawn_instrument, ellipsoid
from scipy import ndimage

import mcfmt
from mcfmt.analysis import rehearsal
from mcfmt.scene.optodes import Optode
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.tables.writing import write_table
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.packing import Domain
from mcfmt.transport.stacking import stack

# `uptake` has a bright liver and kidneys. In `shapes`, one region holds two lumps and one a rim.
SCANS = ("lesions", "uptake", "shapes")
ORGANS = ("liver", "kidney")
RADIUS, _SOURCE_PHOTONS, _DETECTOR_PHOTONS = 3.5, 300_000, 100_000
_DIMMEST = 0.3  # the share of the pairs that is left out, as too dim


def _traced(
    volume: mcfmt.Volume, optodes: Sequence[Optode], detectors: Sequence[Optode], seed: int
) -> tuple[mcfmt.Greens, Floats]:
    domain = Domain.of(volume, mcfmt.region(volume, binning=2), None)
    options = {"seed": seed, "purpose": "data", "variance_reduction": True}
    photons = range(_SOURCE_PHOTONS if detectors else _DETECTOR_PHOTONS)
    with acquire("auto", 1) as device:
        runs = [
            Experiment(domain, optode, tuple(detectors), index=k, **options).trace(device, photons)
            for k, optode in enumerate(optodes)
        ]
    return stack([o.name for o in optodes], runs, volume), np.ravel([r.detected for r in runs])


def drawn_centres(mouse: Mouse, random: Random) -> Floats:
    """Three places in soft tissue, 3 to 7 mm deep and 8 mm apart."""
    depth, points = ndimage.distance_transform_edt(mouse.labels > 0, VOXEL), mouse.points
    soft = ~np.isin(mouse.labels, [LABEL["bone"], LABEL["lung"]])
    places = points[soft & (depth > 3) & (depth < 7) & (np.abs(points[..., mouse.axis]) < 7)]
    while True:
        chosen = random.choice(places, 3)
        if np.linalg.norm(chosen - np.roll(chosen, 1, axis=0), axis=1).min() > 8:
            return chosen


def _shapes(mouse: Mouse, scan: str, centres: Floats, random: Random) -> Iterator[Floats]:
    """Those of the two lesions."""

    def lump(centre: Floats, least: float, most: float) -> Floats:
        return ellipsoid(centre, random.uniform(least, most, 3), random).squared(*grid.centres())

    grid = mouse.grid
    if scan == "shapes":
        way = random.normal(size=3)
        way *= 1.9 / np.linalg.norm(way)
        first, second = (lump(centres[0] + step, 0.7, 1.2) < 1 for step in (way, -way))
        yield first + random.uniform(0.4, 1) * second
        yield np.abs(lump(centres[1], 2.0, 2.8) - 0.75) < 0.25
        return
    for centre in centres[:2]:
        squared = lump(centre, 0.8, 2.2)
        yield squared < 1 if random.random() < 0.5 else np.exp(-2 * squared)


def drawn_dye(mouse: Mouse, scan: str, random: Random) -> tuple[Floats, dict]:
    """The yield in each voxel, and the truth of each region and of the organs: without the
    lesions that lie in them, and as `totals` with those."""
    levels = 2e-5 * np.exp(random.uniform(-0.5, 0.5, len(LABEL) + 1))
    levels[[LABEL["liver"], LABEL["kidney"]]] *= random.uniform(
        *((8, 25) if scan == "uptake" else (1, 2.5)), 2
    )
    inside, centres, regions = mouse.labels > 0, drawn_centres(mouse, random), {}
    dye = levels[mouse.labels] * inside * np.exp(0.3 * waves(mouse.points, 20, random, 12))

    def in_organs() -> dict[str, float]:
        return {name: dye[mouse.labels == LABEL[name]].sum() * VOXEL**3 for name in ORGANS}

    organs = in_organs()
    shapes = [*_shapes(mouse, scan, centres, random), None]
    for number, (centre, shape) in enumerate(zip(centres, shapes, strict=True), 1):
        drawn, amount = (centre + random.uniform(-0.5, 0.5, 3)).round(1), 0.0
        if shape is not None:
            amount = 0.02 * 5 ** random.random()
            shape = shape * inside * mcfmt.Sphere(drawn, RADIUS).contains(*mouse.grid.centres())
            dye += amount * shape / (shape.sum() * VOXEL**3)
        regions[f"spot{number}"] = {"drawn": drawn.tolist(), "amount": amount}
    return dye, {"regions": regions, "organs": organs, "totals": in_organs()}


def study_of(scan: str, regions: dict) -> dict:
    return {
        "name": scan,
        **({} if scan == SCANS[0] else {"reuse": SCANS[0]}),
        "anatomy": {"ct": {"file": "ct.nii.gz"}, "atlas": "digimouse"},
        "wavelengths": {"excitation": 750, "emission": 780},
        "sources": [{"file": "optodes.csv", "type": "pencil"}],
        "detectors": [{"file": "optodes.csv", "radius": 1.5}],
        "measurements": {"file": f"{scan}.csv", "calibrated": True},
        "synthetic": True,
        "amounts": {
            name: {"sphere": {"centre": own["drawn"], "radius": RADIUS}}
            for name, own in regions.items()
        },
    }


def write_rows(path: Path, columns: Sequence[str], rows: Iterator[Sequence]) -> None:
    write_table(path, columns, [dict(zip(columns, row, strict=True)) for row in rows])


def write_body(mouse: Mouse, folder: Path, random: Random) -> dict[str, list]:
    """Its CT, its true organs, and the optodes, which are returned."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in ("ct", mouse.ct(random).astype(np.int16)), ("organs", mouse.labels):
        nibabel.save(nibabel.Nifti1Image(values, mouse.grid.affine()), folder / f"{name}.nii.gz")
    optodes = mouse.optodes()
    write_rows(
        folder / "optodes.csv",
        ("name", "role", "x", "y", "z", "dx", "dy", "dz"),
        ((o.name, role, *o.position, *o.direction) for role in optodes for o in optodes[role]),
    )
    return optodes


def write_animal(seed: int, folder: Path, original: Original | None = None) -> None:
    """`truth.json` is written last, so a folder that has it is whole."""
    random = np.random.default_rng(seed)
    mouse = Mouse.drawn(random, original)
    optodes, volumes = write_body(mouse, folder, random), list(mouse.volumes(random))
    sources, detectors = (
        [rehearsal.shifted(volumes[0], each, 0.2, random) for each in own]
        for own in optodes.values()
    )
    lit, excitation = _traced(volumes[0], sources, detectors, seed)
    jacobian = mcfmt.Jacobian(lit, _traced(volumes[1], detectors, (), seed)[0])
    even, truth = jacobian @ np.ones(jacobian.shape[1]), {}
    for scan in SCANS:
        dye, truth[scan] = drawn_dye(mouse, scan, random)
        image = per_tissue(integrate(dye, mouse.grid, jacobian.grid), jacobian.tissue)
        light = [jacobian @ image.ravel(), excitation]
        measured = drawn_instrument(random).measure(light, (len(sources), len(detectors)), random)
        kept = np.flatnonzero((even > np.quantile(even, _DIMMEST)) & (measured[1] > 0))
        write_rows(
            folder / f"{scan}.csv",
            ("source", "detector", "fluorescence", "excitation"),
            ((*jacobian.pairs[k], *measured[:, k]) for k in kept),
        )
        study = study_of(scan, truth[scan]["regions"])
        (folder / f"{scan}.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    (folder / "truth.json").write_text(json.dumps({"scans": truth}, indent=1))
