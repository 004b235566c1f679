"""Files of the forward problem: anatomies, Green's functions, and a Jacobian's two factors."""

from pathlib import Path
from typing import Any

import h5py

from mcfmt.data.greens import Factors, Greens, Transfer
from mcfmt.io.store.hdf5 import (
    FLUENCE,
    FRACTION,
    get,
    get_grid,
    get_media,
    get_names,
    get_surface,
    put,
    put_grid,
    put_media,
    put_names,
    put_surface,
    reading,
    writing,
)
from mcfmt.scene.anatomy import Anatomy, Tissue


def write_anatomy(path: str | Path, anatomy: Anatomy, **extra: Any) -> None:
    tissues = anatomy.tissues
    with writing(path, "anatomy", **extra) as file:
        put(file, "labels", anatomy.labels, "1", compression="gzip")
        put_grid(file, anatomy.grid)
        file.attrs["n_outside"] = anatomy.n_outside
        put_surface(file, anatomy.surface, anatomy.shapes)
        put_names(file, "tissues", [tissue.name for tissue in tissues])
        put(file, "concentration", [tissue.concentration for tissue in tissues], "umol/L")
        for wavelength in ("excitation", "emission"):
            put_media(file, wavelength, [getattr(tissue, wavelength) for tissue in tissues])


def read_anatomy(path: str | Path) -> Anatomy:
    with reading(path, "anatomy") as file:
        excitation, emission = get_media(file, "excitation"), get_media(file, "emission")
        concentrations = get(file, "concentration").tolist()
        tissues = map(Tissue, get_names(file, "tissues"), excitation, emission, concentrations)
        grid = get_grid(file, file["labels"].shape)
        return Anatomy(
            get(file, "labels"),
            grid,
            tuple(tissues),
            float(file.attrs["n_outside"]),
            *get_surface(file),
        )


def _put_greens(group: h5py.Group, greens: Greens, units: str) -> None:
    put_names(group, "names", greens.names)
    put(group, "values", greens.values, units)
    if greens._bands:
        put_names(group, "bands", greens._bands)
    for name, values in (("stderr", greens.stderr), ("noise", greens._noise)):
        if values is not None:
            put(group, name, values, units)
    if greens.collected is not None:
        put(group, "collected", greens.collected, FRACTION)
    for name, own in vars(greens._transfer).items() if greens._transfer else ():
        if own is not None:
            put(group, f"transfer/{name}", own, "MHz" if name == "frequencies" else FRACTION)


def _get_transfer(group: h5py.Group) -> Transfer:
    arrays = {name: get(group, name) for name in group}
    return Transfer(tuple(arrays.pop("frequencies").tolist()), **arrays)


def _get_greens(group: h5py.Group, detectors: tuple[str, ...], *wanted: str) -> Greens:
    found = {name: get(group, name) for name in ("collected", *wanted) if name in group}
    tissue, waves = get(group.file, "tissue"), "transfer" in group
    return Greens(
        names=get_names(group, "names"),
        values=get(group, "values"),
        stderr=found.get("stderr"),
        _noise=found.get("noise"),
        _transfer=_get_transfer(group["transfer"]) if waves else None,
        _bands=get_names(group, "bands") if "bands" in group else (),
        collected=found.get("collected"),
        detectors=detectors,
        grid=get_grid(group.file, tissue.shape),
        tissue=tissue,
    )


def write_greens(path: str | Path, greens: Greens, **extra: Any) -> None:
    with writing(path, "greens", **extra) as file:
        put_grid(file, greens.grid)
        put(file, "tissue", greens.tissue, "mm^3")
        put_names(file, "detectors", greens.detectors)
        _put_greens(file, greens, f"{FLUENCE} for a source, {FRACTION} for a detector")


def read_greens(path: str | Path) -> Greens:
    with reading(path, "greens") as file:
        return _get_greens(file, get_names(file, "detectors"), "stderr", "noise")


def write_factors(path: str | Path, factors: Factors, **extra: Any) -> None:
    with writing(path, "jacobian", **extra) as file:
        put_grid(file, factors.excitation.grid)
        put(file, "tissue", factors.excitation.tissue, "mm^3")
        _put_greens(file.create_group("excitation"), factors.excitation, FLUENCE)
        _put_greens(file.create_group("emission"), factors.emission, FRACTION)


def read_factors(path: str | Path, *, stderr: bool = False, noise: bool = False) -> Factors:
    """The errors are each as large as the values, so they are read only on request."""
    wanted = ["stderr"] * stderr + ["noise"] * noise
    with reading(path, "jacobian") as file:
        detectors = get_names(file["emission"], "names")
        return Factors(*(_get_greens(file[name], detectors, *wanted) for name in Factors._fields))
