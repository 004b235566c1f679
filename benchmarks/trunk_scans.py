"""A random trunk's folder: its labels, optodes, three scans of lesions, their studies and truth."""

import json
from pathlib import Path

import yaml
from animal_scans import write_rows
from blind_scans import PHOTONS, UNCERTAIN, Body

from mcfmt.io.formats.volumes import write_nifti
from mcfmt.scene.medium import Medium

SCANS = ("scan1", "scan2", "scan3")


def _optics(medium: Medium) -> dict[str, float]:
    return {"mua": float(medium.mua), "musp": float(medium.musp)}


def study_of(body: Body, scan: str, regions: dict) -> dict:
    """In keys that the last release has too."""
    tissues = body.stated.tissues
    labels = {label: tissue.name for label, tissue in enumerate(tissues, 1)}
    return {
        "name": scan,
        **({} if scan == SCANS[0] else {"reuse": SCANS[0]}),
        "photons": PHOTONS,
        "anatomy": {"volume": {"file": "labels.nii.gz", "labels": labels}},
        "tissues": {
            each.name: _optics(each.excitation)
            | {"g": each.excitation.g, "n": each.excitation.n, "emission": _optics(each.emission)}
            for each in tissues
        },
        "sources": [{"file": "optodes.csv", "type": "pencil"}],
        "detectors": [{"file": "optodes.csv", "radius": float(body.detectors[0].radius)}],
        "region": {"binning": 2},
        "measurements": {"file": f"{scan}.csv", "calibrated": True},
        "reconstruction": {"born": True, "nonnegative": True, "depth_weighting": 0.5},
        "uncertain": {
            key: getattr(UNCERTAIN, key) for key in ("optics", "optodes", "background", "leakage")
        },
        "amounts": {
            name: {"sphere": {"centre": own["drawn"], "radius": own["radius"]}}
            for name, own in regions.items()
        },
    }


def write_trunk(seed: int, folder: Path) -> None:
    """`truth.json` is written last, so a folder that has it is whole."""
    body, truth = Body(seed), {}
    folder.mkdir(parents=True, exist_ok=True)
    write_nifti(folder / "labels.nii.gz", body.stated.labels, body.stated.grid, "labels")
    write_rows(
        folder / "optodes.csv",
        ("name", "role", "x", "y", "z", "dx", "dy", "dz"),
        (
            (k, each.role, *each.position, *each.direction)
            for optodes in (body.sources, body.detectors)
            for k, each in enumerate(optodes, 1)
        ),
    )
    for number, scan in enumerate(SCANS):
        data, drawn = body.scan("lesion", number)
        rows = zip(data.pairs, data.values, data.excitation, strict=True)
        columns = ("source", "detector", "fluorescence", "excitation")
        write_rows(folder / f"{scan}.csv", columns, ((*pair, *light) for pair, *light in rows))
        regions = {
            f"spot{k}": {"drawn": [*map(float, ball.centre)], "radius": ball.radius, "amount": true}
            for k, (_, ball, true) in enumerate(drawn.values(), 1)
        }
        truth[scan] = {"regions": regions}
        study = yaml.safe_dump(study_of(body, scan, regions), sort_keys=False)
        (folder / f"{scan}.yaml").write_text(study)
    (folder / "truth.json").write_text(json.dumps({"scans": truth}, indent=1))
