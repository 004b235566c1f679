"""One self-contained HTML page with all of a study's results."""

import base64
import csv
import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import yaml

import mcfmt
from mcfmt.atomic import replacing
from mcfmt.transport.kernel import PHYSICS_VERSION

_LIBRARIES = (
    "snakemake",
    "numba",
    "numba-cuda",
    "numpy",
    "scipy",
    "scikit-fem",
    "h5py",
    "matplotlib",
)
_MOST_WARNINGS = 50

# By the start of a file's name; the first match counts.
_CAPTIONS = {
    "comparison": "Truth, where known, and each method's image, on one colour scale.",
    "overlay": "The yield above a tenth of its peak, over the anatomy.",
    "slices": "Three slices through the first target or, without one, the brightest voxel.",
    "prediction": "The data beside what the image predicts. A trend shows an error of the model.",
    "sensitivity": "The data's response to dye in each voxel, relative to the largest.",
    "lcurve": "The L-curve with the chosen λ, and its curvature.",
    "departure": "Diffusion's fluence over Monte Carlo's, for all sources together. Blank where "
    "Monte Carlo's own error exceeds 10%.",
    "linear_fit": "True concentration regressed on each target's reconstructed yield.",
    "table2": "Our fits beside those quoted from Quan et al. Ours are from simulated data, so "
    "they are no evidence about that paper's experiment.",
    "recovery": "What linearity hides: recovered over true yield, and the error of position.",
    "targets": "Each target's ∫ yield dV in mm², and its half-maximum centroid.",
    "tissues": "The mean yield, and ∫ yield dV, in each tissue's part of the region.",
    "region_fit": "One yield fitted to each region, with the standard error from the misfit.",
    "concentration": "The dye in each tissue. `factor` is the image's value for 1 µmol/L.",
    "left_out": "The pairs that were not used, and why.",
    "noise": "The standard deviation that Monte Carlo noise adds to each target's yield.",
    "sweep": "The targets' positions at each λ, from the data and from simulated uniform dye.",
    "optodes": "Where each optode ended up on the surface.",
    "speedup": "Speed against the scalar walk on one core. The paper's rows are against tMCimg, "
    "at its own photon count.",
    "load_balance": "Time for the model's Green's functions under each way of sharing them out.",
    "times": "Time against the number of devices. The panels differ in their photon counts.",
    "rates": "Photons per millisecond against the number of devices.",
    "probe": "Left: what each fibre collects. Right: the farthest fibre's relative error.",
    "dose": "One run, topped up to each photon count, with the sensor's running error.",
    "reflectance": "One run, topped up to each photon count, with the error in the marked gate.",
    "accuracy": "Each sensor's reading and history-by-history error, at each photon count.",
    "counts": "Photons that reach each detector when only the stored seeds are traced.",
    "profiles": "Replay beside direct simulation with other seeds, ± 1 standard error.",
    "tpsf": "The same against time, ± 1 standard error.",
    "two_step": "Light through the region of interest, by the published estimator (replay) and "
    "the unbiased one (corrected). The speed-up is the latter's, measured at equal error.",
    "seeds_kept": "The stored seeds that reach the region of interest again in each medium.",
}


def _described(paths: Iterable[str], suffix: str) -> list[tuple[Path, str]]:
    """In the order of the captions, which is the order of reading."""
    files = sorted(Path(path) for path in paths if path.endswith(suffix))
    return [
        (f, text) for start, text in _CAPTIONS.items() for f in files if f.name.startswith(start)
    ]


def _from_logs(folder: Path) -> tuple[list[tuple[str, str]], list[list[Any]]]:
    warnings, seconds = defaultdict(list), defaultdict(list)
    for path in sorted(folder.rglob("*.log")):
        job, text = path.relative_to(folder).with_suffix("").as_posix(), path.read_text("utf-8")
        for warning in dict.fromkeys(re.findall(r"^WARNING (.*)", text, re.M)):
            warnings[warning].append(job)
        for taken in re.findall(r"^INFO took ([\d.]+) s", text, re.M):
            seconds[re.sub(r"(source|detector)_\d+$|batch\d+_\d+$", "photons", job)].append(
                float(taken)
            )
    listed = [
        (text, ", ".join(jobs[:4]) + (", …" if jobs[4:] else "")) for text, jobs in warnings.items()
    ]
    if len(listed) > _MOST_WARNINGS:
        listed[_MOST_WARNINGS:] = [(f"And {len(listed) - _MOST_WARNINGS} more.", "see logs/")]
    times = [[job, len(each), f"{sum(each):.1f}"] for job, each in seconds.items()]
    return listed, [["work", "jobs", "seconds"], *times]


def _versions() -> list[list[str]]:
    # Of two copies on the path, as in a conda environment, the first is the one imported.
    found = reversed(list(metadata.distributions()))
    installed = {each.name.lower(): each.version for each in found}
    return [
        ["software", "version"],
        ["mcfmt", f"{mcfmt.__version__} (physics {PHYSICS_VERSION})"],
        ["Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"],
        *([name, installed[name]] for name in _LIBRARIES if name in installed),
    ]


def write_report(files: Iterable[str], study: Mapping[str, Any], output: str) -> None:
    warnings, times = _from_logs(Path(output).parent / "logs")
    scan = study.get("measurements") or {}
    measured = scan.get("file") or (scan.get("cameras") and "camera frames")
    template = Path(__file__).with_suffix(".html").read_text("utf-8")
    page = (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            name=study["name"],
            seed=study["seed"],
            provenance=f"Measured data, from {measured}."
            if measured
            else "All data are simulated.",
            written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            warnings=warnings,
            figures=[
                (path.stem, caption, base64.b64encode(path.read_bytes()).decode())
                for path, caption in _described(files, ".png")
            ],
            tables=[
                (path.name, caption, list(csv.reader(path.read_text("utf-8").splitlines())))
                for path, caption in _described((f for f in files if "/tables/" in f), ".csv")
            ],
            times=times,
            settings=yaml.safe_dump(
                dict(study), sort_keys=False, allow_unicode=True, default_flow_style=None
            ),
            versions=_versions(),
        )
    )
    with replacing(output) as scratch:
        scratch.write_text(page, "utf-8")
