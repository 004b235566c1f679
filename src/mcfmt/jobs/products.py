"""Save whatever a stage returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcfmt.atomic import replacing
from mcfmt.data.table import Table
from mcfmt.io.formats.volumes import World, write_nifti
from mcfmt.io.store import kinds
from mcfmt.jobs import records
from mcfmt.jobs.records import Record
from mcfmt.report import figures
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels
from mcfmt.tables.writing import write_table


@dataclass(frozen=True)
class Map:
    """A 3-D image for a viewer."""

    values: Floats | Labels
    grid: Grid
    description: str
    world: World | None


@dataclass(frozen=True)
class Stack:
    """Frames, as the pages of a TIFF."""

    pages: Floats


def save(product: Any, folder: str, paths: Sequence[str], record: Record) -> None:
    if records.is_hdf5(paths[0]):
        kinds.write(paths[0], product, **record.attributes())
        return
    match product:
        case Table():
            write_table(paths[0], product.columns, product.rows)
        case Map(values, grid, description, world):
            write_nifti(paths[0], values, grid, description, lps=world == "LPS")
        case str():
            with replacing(paths[0]) as scratch:
                scratch.write_text(product, "utf-8")
        case bytes():
            with replacing(paths[0]) as scratch:
                scratch.write_bytes(product)
        case Stack(pages):
            import tifffile

            with replacing(paths[0]) as scratch:
                tifffile.imwrite(scratch, pages, photometric="minisblack")
        case _:
            figures.style.save(product, paths)
    for path in paths:
        records.write(folder, path, replace(record, file=path.removeprefix(f"{folder}/")))
