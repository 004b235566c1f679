"""How well the workflow measures bioluminescence in simulated mice, told only their CT.

The truth is traced forward from the lesions, in the mouse's own organs, at each wavelength. Its
spectra have an absorber that the fit lacks, and every other mouse has filters 20 nm wide, which its
study is not told. It needs Digimouse below MCFMT_DATA. Priors were chosen on seeds under 100.
"""

import argparse
import json
import resource
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from animal_scans import RADIUS, drawn_centres, write_body, write_rows
from animals import ORGANS, Mouse, Random
from coverage_of_amounts import summary
from many_bodies import amounts_of, parser_for, rows_of_all
from scipy.spatial.transform import Rotation

import mcfmt
from mcfmt.analysis import rehearsal
from mcfmt.scene.presets import absorbers
from mcfmt.scene.vectors import Floats

COLUMNS = ("seed", "kind", "true", "amount", "low", "high", "off_mm", "flux", "verdict", "cpu_s")
SPECTRUM = {600: 0.17, 620: 0.185, 640: 0.15, 660: 0.1}
_PHOTONS = 240_000  # for each lesion and band
_CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


def _spectra(wavelengths: Floats, random: Random) -> Floats:
    """[wavelength, organ, 2]: μa and μs′ over those at 750 nm."""
    count = len(ORGANS)
    saturations = random.uniform(0.65, 0.85) + random.uniform(-0.1, 0.1, count)
    pigment, power = random.uniform(0, 0.15, count), random.uniform(0.5, 1.6, count)
    blood = np.array([[absorbers.blood(nm, s) for s in saturations] for nm in (*wavelengths, 750)])
    relative = wavelengths[:, None] / 750
    mua = (1 - pigment) * blood[:-1] / blood[-1] + pigment * relative**-3
    return np.stack([mua, relative**-power], axis=-1)


def _lesion(centre: Floats, random: Random) -> list[mcfmt.Isotropic]:
    """Four points with the second moments of an ellipsoid, 1.6 to 4.4 mm across."""
    offsets = Rotation.random(rng=random).apply(_CORNERS * random.uniform(0.8, 2.2, 3) / 5**0.5)
    return [mcfmt.Isotropic(centre + offset) for offset in offsets]


def write_animal(seed: int, folder: Path) -> None:
    """`truth.json` is written last, so a folder that has it is whole."""
    random = np.random.default_rng(seed)
    mouse = Mouse.drawn(random)
    told = write_body(mouse, folder, random)["detector"]
    within = (-5.8, 5.8) if seed % 2 else (0,)  # Gauss's two points, for a filter 20 nm wide
    wavelengths = np.add.outer(list(SPECTRUM), within).ravel()
    volumes = list(mouse.volumes(random, _spectra(wavelengths, random)))
    detectors = [rehearsal.shifted(volumes[0], each, 0.2, random) for each in told]
    centres, fluxes = drawn_centres(mouse, random), [*1e9 * 4 ** random.random(2), 0]
    points = [point for centre in centres[:2] for point in _lesion(centre, random)]
    runs = [
        mcfmt.monte_carlo(
            volume,
            points,
            detectors=detectors,
            photons=_PHOTONS // len(_CORNERS) // len(within),
            seed=1000 * seed + number,
            region=mcfmt.region(volume, binning=4),
            scattering="condensed",
            threads=1,
        ).collected
        for number, volume in enumerate(volumes)
    ]
    light = np.repeat(fluxes[:2], len(_CORNERS)) / len(_CORNERS) @ np.array(runs)
    light = light.reshape(len(SPECTRUM), len(within), -1).mean(axis=1)
    light *= (list(SPECTRUM.values()) * random.uniform(0.96, 1.04, len(SPECTRUM)))[:, None]
    light *= random.lognormal(0, 0.15, len(told))
    floor, relative = light.max() * 10 ** random.uniform(-3.3, -2.3), random.uniform(0.01, 0.04)
    light = random.normal(light, np.hypot(relative * light, floor))
    each = ((band, own) for band in SPECTRUM for own in told)
    rows = ((own.name, band, value) for (band, own), value in zip(each, light.flat, strict=True))
    write_rows(folder / "glow.csv", ("detector", "band", "light"), rows)
    drawn = (centres + random.uniform(-0.5, 0.5, centres.shape)).round(1).tolist()
    study = {
        "name": "glow",
        "anatomy": {"ct": {"file": "ct.nii.gz"}, "atlas": "digimouse"},
        "luminescence": {"spectrum": SPECTRUM},
        "detectors": [{"file": "optodes.csv", "radius": 1.5}],
        "measurements": {"file": "glow.csv", "calibrated": True},
        "synthetic": True,
        "amounts": {
            f"spot{k}": {"sphere": {"centre": centre, "radius": RADIUS}}
            for k, centre in enumerate(drawn, 1)
        },
    }
    (folder / "glow.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    truth = zip(study["amounts"], centres.tolist(), fluxes, strict=True)
    regions = {name: {"centre": centre, "flux": flux} for name, centre, flux in truth}
    (folder / "truth.json").write_text(json.dumps({"glow": regions}, indent=1))


def _of_one_band(folder: Path, band: int) -> str:
    """Write the study of this band alone, which takes the photons of the whole scan's."""
    name, (header, *rows) = f"glow{band}", (folder / "glow.csv").read_text("utf-8").splitlines()
    rows = [row for row in rows if row.split(",")[1] == str(band)]
    (folder / f"{name}.csv").write_text("\n".join([header, *rows]), "utf-8")
    study = yaml.safe_load((folder / "glow.yaml").read_text()) | {"name": name, "reuse": "glow"}
    study["measurements"]["file"] = f"{name}.csv"
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return name


def _seconds_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def rows_of(seed: int, options: argparse.Namespace) -> list[dict]:
    folder, rows = options.out / f"mouse{seed}", []
    if not (folder / "truth.json").exists():
        write_animal(seed, folder)
    truth, start = json.loads((folder / "truth.json").read_text())["glow"], _seconds_of_children()
    name = _of_one_band(folder, options.band) if options.band else "glow"
    for row in amounts_of(folder / f"{name}.yaml", name):
        true, found = truth[row["region"]], [float(row[f"{axis}_mm"]) for axis in "xyz"]
        rows.append(
            {"seed": seed, "kind": "lesions" if true["flux"] else "empty", "true": true["flux"]}
            | {key: float(row[key]) for key in ("amount", "low", "high")}
            | {"off_mm": np.linalg.norm(np.subtract(found, true["centre"]))}
            | {"flux": float(row["surface_flux"]), "verdict": row["verdict"]}
            | {"cpu_s": _seconds_of_children() - start}
        )
    return rows


def _beside(rows: list[dict]) -> Iterator[str]:
    lesions, scans = [row for row in rows if row["true"]], {row["seed"]: row for row in rows}
    yield f"Centroids: {np.median([row['off_mm'] for row in lesions]):.2f} mm off in the median"
    ratios = np.array([row["flux"] / row["true"] for row in lesions])
    plain, best = (np.median(np.abs(each - 1)) for each in (ratios, ratios / np.median(ratios)))
    yield f"Surface flux: {ratios.min():.2g} to {ratios.max():.2g} of the truth"
    yield f"Its median error: {plain:.0%}, or {best:.0%} once divided by its median ratio"
    yield f"Scans by their worst verdict: {Counter(row['verdict'] for row in scans.values())}"
    yield f"CPU-seconds a scan: {np.median([row['cpu_s'] for row in scans.values()]):.0f}"


def main() -> None:
    parser = parser_for(__doc__, first=201, bodies=10, out="results/glowing_animals")
    parser.add_argument("--band", type=int, help="use only this one, after a run without")
    rows = rows_of_all(rows_of, COLUMNS, parser.parse_args())
    print(*summary(rows), *_beside(rows), sep="\n")


if __name__ == "__main__":
    main()
