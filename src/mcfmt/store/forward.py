"""Files of the forward problem: anatomies, and a Jacobian's two factors."""

from pathlib import Path

from mcfmt.greens import Greens
from mcfmt.scene.anatomy import Anatomy, Tissue
from mcfmt.store.hdf5 import (
    FLUENCE,
    FRACTION,
    get_grid,
    get_media,
    get_names,
    put,
    put_grid,
    put_media,
    put_names,
    reading,
    writing,
)


def write_anatomy(path: str | Path, anatomy: Anatomy) -> None:
    tissues = anatomy.tissues
    with writing(path, "anatomy") as file:
        put(file, "labels", anatomy.labels, "1", compression="gzip")
        put_grid(file, anatomy.grid)
        file.attrs["n_outside"] = anatomy.n_outside
        put_names(file, "tissues", [tissue.name for tissue in tissues])
        put(file, "concentration", [tissue.concentration for tissue in tissues], "umol/L")
        for wavelength in ("excitation", "emission"):
            put_media(file, wavelength, [getattr(tissue, wavelength) for tissue in tissues])


def read_anatomy(path: str | Path) -> Anatomy:
    with reading(path, "anatomy") as file:
        excitation, emission = get_media(file, "excitation"), get_media(file, "emission")
        concentrations = file["concentration"][()].tolist()
        tissues = map(Tissue, get_names(file, "tissues"), excitation, emission, concentrations)
        grid = get_grid(file, file["labels"].shape)
        return Anatomy(file["labels"][()], grid, tuple(tissues), float(file.attrs["n_outside"]))


def write_factors(path: str | Path, excitation: Greens, emission: Greens) -> None:
    with writing(path, "jacobian") as file:
        put_grid(file, excitation.grid)
        put(file, "tissue", excitation.tissue, "mm^3")
        for key, greens, units in (
            ("excitation", excitation, FLUENCE),
            ("emission", emission, FRACTION),
        ):
            group = file.create_group(key)
            put_names(group, "names", greens.names)
            put(group, "values", greens.values, units)
            for name, values in (("stderr", greens.stderr), ("noise", greens._noise)):
                if values is not None:
                    put(group, name, values, units)
            if greens.collected is not None:
                put(group, "collected", greens.collected, FRACTION)


def read_factors(
    path: str | Path, *, stderr: bool = False, noise: bool = False
) -> tuple[Greens, Greens]:
    with reading(path, "jacobian") as file:
        tissue = file["tissue"][()]
        excitation, emission = (
            Greens(
                names=get_names(group, "names"),
                values=group["values"][()],
                stderr=group["stderr"][()] if stderr and "stderr" in group else None,
                _noise=group["noise"][()] if noise and "noise" in group else None,
                collected=group["collected"][()] if "collected" in group else None,
                detectors=get_names(file["emission"], "names"),
                grid=get_grid(file, tissue.shape),
                tissue=tissue,
            )
            for group in (file["excitation"], file["emission"])
        )
        return excitation, emission
