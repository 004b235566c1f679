"""Files of the inverse problem: measurements, L-curves and images."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.data.measurements import ErrorDraws, Measurements
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.inverse.tikhonov import Scales, Subspace
from mcfmt.io.store.hdf5 import (
    attributes,
    get,
    get_grid,
    get_names,
    put,
    put_grid,
    put_names,
    reading,
    writing,
)

_CURVE_UNITS = {"lambdas": "1", "residuals": "1", "penalties": "as the yield", "curvatures": "1"}
_IMAGE_FACTS = ("rule", "penalty", "born", "residual", "iterations", "calibrated", "simulated")
_OPTIONAL = {
    "excitation": "as fluorescence",
    "sigma": "as fluorescence",
    "time": "ns",
    "frequency": "MHz",
    "baseline": "as fluorescence",
}
_LEFT_OUT = ("left_out/source", "left_out/detector", "left_out/reason")
_CHOICES = ("corner", "discrepancy")
_FIT = ("observed", "predicted")


def _unit_of_light(of: Measurements | Reconstruction) -> str:
    return ("photons/s" if of.luminescent else "1") if of.calibrated else "arbitrary"


def write_measurements(path: str | Path, data: Measurements, **extra: Any) -> None:
    with writing(path, "measurements", **extra) as file:
        sources, detectors = zip(*data.pairs, strict=True)
        put_names(file, "source", sources)
        put_names(file, "detector", detectors)
        put(file, "fluorescence", data.values, _unit_of_light(data))
        for name, units in _OPTIONAL.items():
            if (values := getattr(data, name)) is not None:
                put(file, name, values, units)
        if data.band is not None:
            put_names(file, "band", data.band.tolist())
        rows = [(*pair, reason) for pair, reason in data.left_out]
        for column, name in enumerate(_LEFT_OUT):
            put_names(file, name, [row[column] for row in rows])
        facts = ("calibrated", "simulated", "luminescent")
        file.attrs.update({name: getattr(data, name) for name in facts})


def read_measurements(path: str | Path) -> Measurements:
    with reading(path, "measurements") as file:
        left_out = zip(*(get_names(file, name) for name in _LEFT_OUT), strict=True)
        return Measurements(
            zip(get_names(file, "source"), get_names(file, "detector"), strict=True),
            get(file, "fluorescence"),
            **{name: get(file, name) for name in _OPTIONAL if name in file},
            band=get_names(file, "band") if "band" in file else None,
            left_out=[((source, detector), reason) for source, detector, reason in left_out],
            calibrated=bool(file.attrs["calibrated"]),
            simulated=bool(file.attrs["simulated"]),
            luminescent=bool(file.attrs.get("luminescent")),
        )


def write_errors(path: str | Path, errors: ErrorDraws, **extra: Any) -> None:
    with writing(path, "errors", **extra) as file:
        put(file, "values", errors.values, "as fluorescence")


def read_errors(path: str | Path) -> ErrorDraws:
    with reading(path, "errors") as file:
        return ErrorDraws(get(file, "values"))


def write_lcurve(path: str | Path, curve: LCurve, **extra: Any) -> None:
    with writing(path, "lcurve", **extra) as file:
        for name, units in _CURVE_UNITS.items():
            put(file, name, getattr(curve, name), units)
        file.attrs.update({name: getattr(curve, name) or math.nan for name in _CHOICES})
        for name, values in vars(curve.subspace).items() if curve.subspace else ():
            put(file, f"subspace/{name}", values, "1")
        if curve.scales:
            put(file, "stretch", curve.scales.stretch, "1", compression="gzip")
            file.attrs["norm"] = curve.scales.norm


def read_lcurve(path: str | Path) -> LCurve:
    with reading(path, "lcurve") as file:
        facts, space = attributes(file), file.get("subspace")
        arrays = {name: get(file, name) for name in _CURVE_UNITS}
        arrays |= {name: None if math.isnan(facts[name]) else facts[name] for name in _CHOICES}
        return LCurve(
            **arrays,
            subspace=space and Subspace(get(space, "vectors"), get(space, "normal")),
            scales=Scales(facts["norm"], get(file, "stretch")) if "norm" in facts else None,
        )


def write_reconstruction(path: str | Path, result: Reconstruction, **extra: Any) -> None:
    with writing(path, "reconstruction", **extra) as file:
        units = result._measurand.image_unit if result.calibrated else "arbitrary"
        put(file, "yield", result.image.astype(np.float32), units)
        put(file, "sensitivity", result.sensitivity.astype(np.float32), "1")
        for name in _FIT:
            put(file, name, getattr(result, name), _unit_of_light(result))
        put(file, "tissue", result.tissue, "mm^3")
        put_grid(file, result.grid)
        file.attrs.update({"lambda": result.lam, "luminescent": result.luminescent})
        file.attrs.update({name: getattr(result, name) for name in _IMAGE_FACTS})


def read_reconstruction(path: str | Path) -> Reconstruction:
    with reading(path, "reconstruction") as file:
        facts = attributes(file)
        return Reconstruction(
            image=get(file, "yield").astype(float),
            grid=get_grid(file, file["yield"].shape),
            **{name: get(file, name) for name in ("tissue", "sensitivity", *_FIT)},
            lam=facts["lambda"],
            luminescent=bool(facts.get("luminescent")),
            **{name: facts[name] for name in _IMAGE_FACTS},
        )
