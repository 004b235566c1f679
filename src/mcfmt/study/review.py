"""What `mcfmt check` does: validate a study, describe it, and draw it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mcfmt.errors import InputError
from mcfmt.figures.scene import body_and_optodes
from mcfmt.figures.style import save
from mcfmt.formats.download import download
from mcfmt.formats.lab import warn_of_left_out
from mcfmt.progress import to_stderr
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import show
from mcfmt.study import accuracy, two_step
from mcfmt.study.check import OPTODE_COLUMNS, check, place_optodes
from mcfmt.study.estimate import estimate
from mcfmt.study.launch import plan_study
from mcfmt.study.load import read_yaml
from mcfmt.study.plan import ROLES, Located, Plan
from mcfmt.study.scans import read_scan

__all__ = ["Plan", "describe", "draw", "estimate", "validated"]


def validated(path: Path, settings: Sequence[str]) -> Located[Any]:
    overrides = {}
    for setting in settings:
        try:
            key, value = setting.split("=", 1)
            overrides[key] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise InputError(f"--config: cannot read {setting!r}; give KEY=VALUE") from None
    plan = plan_study(read_yaml(path) | overrides, [path], overrides, changed_folder=False)
    for file in plan.missing_downloads():
        to_stderr(f"downloading {file.url}")
        download(file.url, file.sha256, plan.data_dir / file.path)
    checks: dict[str, Any] = {"accuracy": accuracy.check, "two_step": two_step.check}
    checks.get(plan.study.kind, check)(plan)
    return plan


def _extent(grid: Grid) -> str:
    high = np.add(grid.origin, np.multiply(grid.shape, grid.voxel))
    size = " × ".join(map(str, grid.shape))
    return f"{size} voxels of {grid.voxel:g} mm, from {show(grid.origin)} to {show(high)}"


def _placed(plan: Plan) -> list[dict[str, Any]]:
    return place_optodes(plan, plan.first_anatomy)


def describe(plan: Plan) -> Iterator[str]:
    yield f"body: {_extent(plan.grid)}; {len(plan.study.tissue_names())} tissues"
    yield f"region: {_extent(plan.region)}"
    sources, detectors = map(len, plan.optodes.values())
    moved = max(row["moved_mm"] for row in _placed(plan))
    yield f"optodes: {sources} sources, {detectors} detectors, moved by up to {moved:.2g} mm"
    if not plan.study.measurements.simulated:
        data = read_scan(plan, plan.study.measurements)
        yield f"data: {len(data.pairs):,} measured pairs"
        warn_of_left_out(data, "data")


def draw(plan: Plan, output: Path) -> None:
    rows, columns = _placed(plan), OPTODE_COLUMNS[2:8]
    optodes = {
        role: np.array([[row[key] or 0 for key in columns] for row in rows if row["role"] == role])
        for role in ROLES
    }
    anatomy, title = plan.first_anatomy, f"{plan.study.name}: as modelled"
    save(body_and_optodes(anatomy, plan.region, optodes, title=title), [str(output)])
