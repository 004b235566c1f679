"""One of a study's images, which knows its frame and draws itself."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.errors import InputError
from mcfmt.io.formats.volumes import World, read_image
from mcfmt.io.store import kinds
from mcfmt.report import figures
from mcfmt.report.stored_checks import failure_in
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats, Vector, point, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DyeImage:
    """`values[x, y, z]` on `grid`, in the anatomy's world frame, with their standard deviation `sd`
    where it is known. `description` says what they are, and in which unit.

    `affine` takes a voxel's index to its centre in mm. `world` is "LPS" after a DICOM, NRRD or
    MetaImage anatomy, and otherwise "RAS", as NIfTI's is. In a notebook, the image draws itself.
    """

    values: Floats
    sd: Floats | None
    grid: Grid
    world: World
    description: str
    _folder: Path = field(repr=False)
    _in_body: np.ndarray = field(repr=False)

    @property
    def affine(self) -> Floats:
        return self.grid.affine()

    def at(self, position: Vector) -> float:
        """The value in the voxel that holds this point, in mm."""
        return float(self.values[self._index(position)])

    def plot(self, at: Vector | None = None) -> Figure:
        """Three slices over the anatomy, through this point or else the largest value."""
        slices, anatomy = figures.slices, kinds.read(self._folder.parent / "anatomy.h5")
        shown = slices.Field.on(self.grid, np.where(self._in_body, self.values, np.nan))
        if at is not None:
            self._index(at)
        figure = slices.overlay(
            shown,
            slices.tissues(anatomy),
            slices.Field.on(self.grid, np.zeros(self.grid.shape, bool)),
            [shown.peak() if at is None else np.array(at, float)],
            label=self.description,
            title=", ".join(self._folder.parts[-3:]),
        )
        checks = self._folder.parent / "checks.csv"
        if check := checks.exists() and failure_in(checks):
            figures.style.mark_failed(figure, check)
        # Without pyplot, a notebook does not know how to show a figure.
        vars(figure)["_repr_png_"] = lambda: _png(figure)
        return figure

    def _index(self, position: Vector) -> tuple[int, ...]:
        place = point("the position", position)
        index = np.floor(np.subtract(place, self.grid.origin) / self.grid.voxel).astype(int)
        if np.any((index < 0) | (index >= self.grid.shape)):
            high = np.add(self.grid.origin, np.multiply(self.grid.shape, self.grid.voxel))
            raise InputError(
                f"{show(place)} lies outside the image; give a point from "
                f"{show(self.grid.origin)} to {show(high)}"
            )
        return tuple(index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def _repr_png_(self) -> bytes:
        return _png(self.plot())

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.grid.shape))
        return f"<DyeImage: {self.description}; {size} voxels of {self.grid.voxel:g} mm>"


def _png(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=90)
    return picture.getvalue()


def read_map(path: Path) -> tuple[Floats, str]:
    """The values in one of a study's NIfTI files, and what they are."""
    import nibabel

    header: Any = nibabel.load(path).header
    text = header["descrip"].item().decode(errors="ignore")
    return read_image(path).values.astype(float), text.replace("umol", "µmol").replace("^3", "³")


def read_dye_image(folder: Path, quantity: str) -> DyeImage:
    """`folder` is that of a case's method."""
    result, path = kinds.read(folder / "reconstruction.h5"), folder / f"{quantity}.nii.gz"
    (values, description), errors = read_map(path), folder / f"{quantity}_sd.nii.gz"
    return DyeImage(
        values=values,
        sd=read_map(errors)[0] if errors.exists() else None,
        grid=result.grid,
        world="LPS" if read_image(path).affine[0, 0] < 0 else "RAS",
        description=description,
        _folder=folder,
        _in_body=result.tissue > 0,
    )
