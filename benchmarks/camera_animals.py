"""How well a camera measures lesions in simulated mice, told only their CT and wavelengths.

Each mouse turns on a stage under three laser spots. One camera stands opposite the laser, and
one beside it; each is a study of its own. The frames come from photons in the true, uneven body.
It needs Digimouse below MCFMT_DATA.
"""

import argparse
import json
from pathlib import Path

import nibabel
import numpy as np
import tifffile
import yaml
from animal_scans import drawn_dye, study_of
from animals import Mouse, Random
from coverage_of_amounts import summary
from many_bodies import amounts_of, parser_for, rows_of_all

import mcfmt
from mcfmt.analysis.predict import Sample
from mcfmt.scene.cameras.turntable import Turntable
from mcfmt.scene.surface.placement import place
from mcfmt.scene.vectors import Floats
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.precision import Goal

COLUMNS = ("seed", "scan", "kind", "true", "amount", "low", "high", "verdict")
SIDES = {"transmission": -1, "reflection": 1}
_VIEWS, _HEIGHTS, _FRAME, _PHOTONS = 8, (-6, 0, 6), (52, 72), 150_000
_LEAKAGE, _DARK = 1e-4, 500


def _rig(mouse: Mouse) -> tuple[dict, dict, dict[str, dict]]:
    """The keys of the stage, of the laser and of each side's camera."""
    along, right, way = np.roll(np.eye(3), mouse.axis, axis=1)
    middle = (mouse.points[mouse.labels > 0].mean(axis=0) * (1 - along)).round(1)
    spots = [(middle + height * along - 25 * way).tolist() for height in _HEIGHTS]
    camera = {"centre": middle.tolist(), "down": along.tolist(), "pixel": 0.55, "distance": 150}
    return (
        {"axis": along.tolist(), "centre": middle.tolist()},
        {"waist": 0.5, "positions": spots, "direction": way.tolist()},
        {name: camera | {"right": (-side * right).tolist()} for name, side in SIDES.items()},
    )


def _light(mouse: Mouse, sample: Sample, seed: int) -> Floats:
    """[side, emission or excitation, frame, row, column]."""
    (stage, laser, cameras), frames, goal = _rig(mouse), [], Goal(_PHOTONS, None)
    turned = Turntable(**stage).seen_from_body
    with acquire("auto", 1) as device:
        for angle in np.arange(_VIEWS) * 360 / _VIEWS:
            poses = (turned(mcfmt.Camera(**keys), angle) for keys in cameras.values())
            views = [sample.weights(pose, _FRAME) for pose in poses]
            for spot in laser["positions"]:
                beam = turned(mcfmt.Gaussian(spot, laser["direction"], waist=laser["waist"]), angle)
                run = len(frames), seed, goal, device
                excited = sample.excite(place(sample.excitation, beam), *run)
                emitted = sample.emit(excited, *run)
                frames.append([sample.seen(view, excited, emitted)[:2] for view in views])
    light = np.moveaxis(frames, 0, 2).reshape(2, 2, -1, *_FRAME)
    light[:, 0] += _LEAKAGE * light[:, 1]
    return light


def _expose(light: Floats, path: Path, random: Random) -> dict:
    """The brightest pixels saturate, as they do in a lab that exposes for the rest."""
    exposure = float(40_000 / np.quantile(light, 0.998))
    counts = random.poisson(light * exposure) + random.normal(_DARK, 4, light.shape)
    tifffile.imwrite(path, np.uint16(counts.round().clip(0, 2**16 - 1)))
    return {"file": path.name, "dark": "dark.tif", "exposure": exposure}


def write_animal(seed: int, folder: Path) -> None:
    """`truth.json` is written last, so a folder that has it is whole."""
    random = np.random.default_rng(seed)
    mouse = Mouse.drawn(random)
    folder.mkdir(parents=True, exist_ok=True)
    ct = nibabel.Nifti1Image(mouse.ct(random).astype(np.int16), mouse.grid.affine())
    nibabel.save(ct, folder / "ct.nii.gz")
    volumes, (dye, truth) = list(mouse.volumes(random)), drawn_dye(mouse, "lesions", random)
    tifffile.imwrite(folder / "dark.tif", np.uint16(random.normal(_DARK, 4, (9, *_FRAME)).round()))
    stage, laser, cameras = _rig(mouse)
    for side, light in zip(SIDES, _light(mouse, Sample(*volumes, dye), seed), strict=True):
        camera = cameras[side] | {"binning": 2}
        for channel, own in zip(("emission", "excitation"), light, strict=True):
            camera[channel] = _expose(own, folder / f"{side}_{channel}.tif", random)
        scan = {"stage": stage | {"count": _VIEWS}, "cameras": [camera], "calibrated": True}
        # One name and one size of patch let both studies use the same Green's functions.
        study = study_of("lesions", truth["regions"]) | {"photons": 30_000, "detectors": []}
        study |= {"sources": [laser | {"type": "gaussian"}], "measurements": scan | {"patch": 2.75}}
        (folder / f"{side}.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    (folder / "truth.json").write_text(json.dumps(truth, indent=1))


def rows_of(seed: int, options: argparse.Namespace) -> list[dict]:
    folder, rows = options.out / f"mouse{seed}", []
    if not (folder / "truth.json").exists():
        write_animal(seed, folder)
    truth = json.loads((folder / "truth.json").read_text())["regions"]
    for side in list(SIDES)[: options.scans]:
        for row in amounts_of(folder / f"{side}.yaml", "lesions"):
            true = truth[row["region"]]["amount"]
            rows.append(
                {"seed": seed, "scan": side, "kind": side if true else "empty", "true": true}
                | {key: float(row[key]) for key in ("amount", "low", "high")}
                | {"verdict": row["verdict"]}
            )
    return rows


if __name__ == "__main__":
    parser = parser_for(__doc__, first=201, bodies=2, out="results/camera_animals")
    print(*summary(rows_of_all(rows_of, COLUMNS, parser.parse_args())), sep="\n")
