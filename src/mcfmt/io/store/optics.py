"""The file of a body's fitted optics."""

from pathlib import Path
from typing import Any

from mcfmt.data.fitted_optics import FittedOptics, TracedBody
from mcfmt.io.store.hdf5 import attributes, get, get_names, put, put_names, reading, writing


def write_optics(path: str | Path, optics: FittedOptics, **extra: Any) -> None:
    with writing(path, "optics", **extra) as file:
        put(file, "mean", optics.mean, "1")
        put(file, "root", optics.root.astype("f4"), "1", compression="gzip")
        put(file, "stated", optics.stated, "1/mm")
        put_names(file, "kinds", optics.kinds)
        file.attrs.update(
            wavelength_nm=optics.wavelength or 0, body=optics.body, cell_mm=optics.cell
        )
        if traced := optics.traced:
            put(file, "traced/optics", traced.optics, "1")
            put(file, "traced/collected", traced.collected, "1")
            file["traced"].attrs["setting"] = traced.setting


def read_optics(path: str | Path) -> FittedOptics:
    with reading(path, "optics") as file:
        facts, traced = attributes(file), None
        if "traced" in file:
            arrays = get(file, "traced/optics"), get(file, "traced/collected")
            traced = TracedBody(file["traced"].attrs["setting"], *arrays)
        return FittedOptics(
            **{name: get(file, name).astype(float) for name in ("mean", "root", "stated")},
            wavelength=facts["wavelength_nm"] or None,
            body=facts["body"],
            kinds=get_names(file, "kinds"),
            cell=facts["cell_mm"],
            traced=traced,
        )
