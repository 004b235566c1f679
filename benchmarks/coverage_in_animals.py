"""How well the workflow measures lesions and organs in simulated mice, from CT and wavelengths.

It needs Digimouse below MCFMT_DATA. Priors were chosen on the mice with seeds under 400.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
import real_mouse
import yaml
from animal_scans import ORGANS, SCANS, study_of, write_animal
from animals import LABEL
from coverage_of_amounts import summary
from many_bodies import amounts_of, parser_for, rows_of_all
from scipy import ndimage

from mcfmt.io.store import kinds

COLUMNS = ("seed", "scan", "kind", "true", "amount", "low", "high", "verdict", "sampler_error")
DICE = ("skin", "lung", "liver")


def _dice(folder: Path) -> Iterator[float]:
    """Of the anatomy that the study made, on its own voxels."""
    anatomy = kinds.read(str(folder / "results" / SCANS[0] / "main/anatomy.h5"))
    truth = nibabel.load(folder / "organs.nii.gz")
    places = np.stack(np.broadcast_arrays(*anatomy.grid.centres()), axis=-1)
    index = nibabel.affines.apply_affine(np.linalg.inv(truth.affine), places)
    true = ndimage.map_coordinates(
        truth.get_fdata(), np.moveaxis(index, -1, 0), order=0, mode="nearest"
    )
    for name in DICE:
        found = anatomy.labels > 0 if name == "skin" else anatomy.mask([name])
        wanted = true > 0 if name == "skin" else true == LABEL[name]
        yield 2 * np.sum(found & wanted) / (found.sum() + wanted.sum())


def rows_of(seed: int, options: argparse.Namespace) -> list[dict]:
    folder, rows = options.out / f"{'real' if options.real else 'mouse'}{seed}", []
    if not (folder / "truth.json").exists():
        write_animal(seed, folder, options.real and real_mouse.read(options.real))
    truth = json.loads((folder / "truth.json").read_text())["scans"]
    for scan in SCANS[: options.scans]:
        study = study_of(scan, truth[scan]["regions"])
        study["amounts"] |= {name: {"tissues": [name]} for name in ORGANS}  # they add no lump
        (path := folder / f"{scan}_organs.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
        for row in amounts_of(path, scan):
            columns = ("amount", "low", "high")
            if (name := row["region"]) in ORGANS:
                true, kind = truth[scan]["totals"][name], f"{name}, {scan}"
                columns = ("total", "total_low", "total_high")
            else:
                true = truth[scan]["regions"][name]["amount"]
                kind = scan if true else "empty"
            values = (float(row[key]) for key in columns)
            found = seed, scan, kind, true, *values, row["verdict"], float(row["sampler_error"])
            rows.append(dict(zip(COLUMNS, found, strict=True)))
    dice = dict(zip(DICE, _dice(folder), strict=True))
    return [row | dice for row in rows]


def main() -> None:
    parser = parser_for(__doc__, first=401, bodies=10, out="results/animals")
    parser.add_argument("--real", help="the file of real_mouse.py, to make the mice from")
    rows = rows_of_all(rows_of, (*COLUMNS, *DICE), parser.parse_args())
    together = [
        row | {"kind": "all lesions" if row["kind"] in SCANS else "all organs"}
        for row in rows
        if row["true"]
    ]
    print(*summary(rows + together), sep="\n")
    verdicts = list({(row["seed"], row["scan"]): row["verdict"] for row in rows}.values())
    print("Scans by their worst verdict:", {each: verdicts.count(each) for each in set(verdicts)})
    print(f"The sampler's error is {max(row['sampler_error'] for row in rows):.1%} at most")
    for name in DICE:
        values = [row[name] for row in rows]
        print(f"Dice of the {name}: {np.median(values):.3f}, and {min(values):.3f} at least")


if __name__ == "__main__":
    main()
