"""A measured scan, from a table or from camera frames, matched to the study's optodes by name."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.formats import tiff
from mcfmt.formats.camera import read_counts
from mcfmt.formats.lab import read_channels
from mcfmt.formats.text import name_key
from mcfmt.measurements import Channels, Measurements
from mcfmt.scene.optodes import Detector, names_of
from mcfmt.scene.vectors import Floats
from mcfmt.study.schema.data import Camera, Frames, Scan

if TYPE_CHECKING:
    from mcfmt.study.plan import Plan

_SOURCE = "{source}"


def read_scan(plan: "Plan", scan: Scan) -> Measurements:
    """In the study's order of optodes, so that the order of a file's rows changes nothing."""
    path = plan.data_dir / (scan.file or "")
    channels = read_channels(path) if scan.file else _from_cameras(plan, scan)
    with concerning(path if scan.file else "cameras"):
        if not plan.study.needs_excitation:
            channels = replace(channels, excitation=None)
        elif channels.excitation is None:
            raise InputError("the Born ratio needs the excitation; add it, or set born to false")
        channels = _matched(plan, channels).screened(scan.saturation if scan.file else None)
        data = channels.measurements()
        if not data.values.any():
            raise InputError("every value is zero; check the data")
        names = [names_of(optodes) for optodes in plan.optodes.values()]
        sources, detectors = ({name: k for k, name in enumerate(each)} for each in names)
        order = np.lexsort(np.transpose([(detectors[d], sources[s]) for s, d in data.pairs]))
        listed = set(channels.pairs)
        missing = (pair for pair in itertools.product(*names) if scan.file and pair not in listed)
        return Measurements(
            [data.pairs[k] for k in order],
            data.values[order],
            excitation=None if data.excitation is None else data.excitation[order],
            sigma=None if data.sigma is None else data.sigma[order],
            calibrated=plan.study.measurements.calibrated,
            left_out=[*data.left_out, *(((s, d), "missing") for s, d in missing)],
        )


def _matched(plan: "Plan", channels: Channels) -> Channels:
    columns, off = [], np.zeros(len(channels.pairs), bool)
    for (role, optodes), used in zip(
        plan.optodes.items(), zip(*channels.pairs, strict=True), strict=True
    ):
        names, idle = names_of(optodes), plan.switched_off(role)
        known = {name_key(name): name for name in (*idle, *names)}
        spelt = {name: known.get(name_key(name)) for name in dict.fromkeys(used)}
        if unknown := [name for name, match in spelt.items() if match is None]:
            raise InputError(
                f"names the {role} {unknown[0]!r}, which the study lacks; "
                f"its {role}s are {names[0]!r} to {names[-1]!r}"
            )
        columns.append([spelt[name] or name for name in used])
        off |= ~np.isin(columns[-1], names)
    return replace(channels, pairs=list(zip(*columns, strict=True))).marked(off, "switched off")


def _sources(plan: "Plan", camera: Camera) -> list[str]:
    return camera.sources or [source.name for source in plan.listed("source") if source]


def _paths(plan: "Plan", camera: Camera, frames: Frames) -> list[Path]:
    names = _sources(plan, camera) if _SOURCE in frames.file else [""]
    return [plan.data_dir / frames.file.replace(_SOURCE, name) for name in names]


def files(plan: "Plan", scan: Scan) -> list[str]:
    found = [plan.data_dir / scan.file] if scan.file else []
    for camera in scan.cameras or ():
        for frames in filter(None, (camera.emission, camera.excitation)):
            found += _paths(plan, camera, frames)
            found += [plan.data_dir / frames.dark] if frames.dark else []
    return [str(file) for path in found for file in tiff.files_of(path)]


def camera_detectors(plan: "Plan", scan: Scan) -> list[dict[tuple[int, int], Detector]]:
    """For each camera, by the row and column of its bins."""
    volume, cameras = plan.first_anatomy.at("emission"), scan.cameras or []
    found = []
    for number, camera in enumerate(cameras, 1):
        with concerning(f"cameras[{number - 1}]"):
            shape = tiff.frame_shape(_paths(plan, camera, camera.emission)[0])
            found.append(camera.view().detectors(volume, shape, f"v{number}" * (len(cameras) > 1)))
    return found


def _rates(plan: "Plan", camera: Camera, frames: Frames, saturation: float | None) -> Floats:
    """Counts per unit of exposure, as [source, row, column]."""
    paths, wanted = _paths(plan, camera, frames), len(_sources(plan, camera))
    shape, stacks = tiff.frame_shape(_paths(plan, camera, camera.emission)[0]), []
    for path in paths:
        stacks.append(stack := tiff.read_frames(path))
        if stack.shape != (wanted // len(paths), *shape):
            raise InputError(
                f"{path}: has {len(stack)} frames of {stack.shape[1:]} pixels; give "
                f"{wanted // len(paths)} of {shape}, one for each source"
            )
    dark = plan.data_dir / frames.dark if frames.dark else None
    return read_counts(camera.view(), np.concatenate(stacks), dark, saturation) / frames.exposure


def _from_cameras(plan: "Plan", scan: Scan) -> Channels:
    pairs, emitted, excited = [], [], []
    for camera, detectors in zip(scan.cameras or (), camera_detectors(plan, scan), strict=True):
        if not set(detectors.values()) <= set(plan.optodes["detector"]):
            raise InputError("cameras: their views differ from the measurements'; give the same")
        bins = (slice(None), *np.transpose(list(detectors)))
        pairs += list(itertools.product(_sources(plan, camera), names_of([*detectors.values()])))
        emission = _rates(plan, camera, camera.emission, scan.saturation)[bins].ravel()
        if camera.excitation:
            excited.append(_rates(plan, camera, camera.excitation, scan.saturation)[bins].ravel())
        if camera.leakage:
            known = np.isfinite(excited[-1])
            emission[known] -= camera.leakage * excited[-1][known]
            emission[~known] = np.inf
        emitted.append(emission)
    excitation = np.concatenate(excited) if len(excited) == len(emitted) else None
    return Channels(pairs, [""] * len(pairs), np.concatenate(emitted), excitation)
