"""Keys that ask how much dye there is, and say what is not known."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mcfmt.data import uncertain
from mcfmt.errors import InputError
from mcfmt.scene import shapes
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.voxelise.masks import VoxelMask
from mcfmt.study.schema.anatomy import Box, Cylinder, Sphere
from mcfmt.study.schema.base import NonNegative, Positive, Real, Section


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Names = Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)]
OF_A_MASK = ("segment", "scale", "transform")


def lacks_place(keys: Any) -> bool:
    """Whether a region, as it was typed, leaves its mask's file to the cases."""
    return isinstance(keys, dict) and keys.keys() <= set(OF_A_MASK)


class Place(Section):
    box: Box | None = None
    """An axis-aligned box."""
    sphere: Sphere | None = None
    """A sphere."""
    cylinder: Cylinder | None = None
    """A cylinder along any axis."""
    tissues: Names | None = None
    """All of these tissues."""
    file: str | None = None
    """A [mask](amounts.md#masks) below `data_dir`, in the anatomy's world frame and on any grid."""
    segment: Names | None = None
    """Of a `file` with several: the segment's name or the label's number, or a list to join."""
    scale: Positive | None = None
    """What the lengths in the `file`'s header are multiplied by. It is needed where the anatomy's
    own are."""
    transform: Literal["sform", "qform"] | None = None
    """Which of a NIfTI `file`'s two transforms holds, where they disagree; by default, as for the
    anatomy."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.require_one("box", "sphere", "cylinder", "tissues", "file")
        if not self.file and (stray := self.given(*OF_A_MASK)):
            raise InputError(f"{stray[0]} is for a mask's file; remove it")
        return self

    def mask(self, anatomy: Anatomy) -> shapes.Mask:
        """Of a shape or of tissues. `Plan.amounts` has read the files."""
        assert not self.file
        if solid := self.box or self.sphere or self.cylinder:
            return solid.solid().contains(*anatomy.grid.centres())
        return anatomy.mask(self.tissues or ())


Places = Mapping[str, Place | VoxelMask]  # regions by name, with their files read


class Groups(Section):
    reference: str | None = None
    """The group that the others are compared with: by default `control` or, without one, a group
    named like `vehicle` or `untreated`, or else the first."""
    quantity: Literal["amount", "total", "concentration", "percent_id_per_g"] | None = None
    """What they are compared in: by default a lesion's `amount`, and any other region's `total`."""
    over: str | None = None
    """A region, such as `muscle`. They are then compared in each other region's ratio to it."""
    effect: Annotated[Real, Field(ge=1.01)] = 2.0
    """The factor between two groups for which `animals_needed` is given."""

    @model_validator(mode="after")
    def _has_one_quantity(self) -> Self:
        if self.quantity and self.over:
            raise InputError("over compares ratios of concentrations; remove quantity")
        return self


class Uncertain(Section):
    optics: Annotated[NonNegative, Field(le=uncertain.MOST_OPTICS)] | None = None
    """The standard deviation of each tissue's log μa and log μs′. By default it is 0.25 for
    measured data and 0 for simulated, or [wider with presets](presets.md)."""
    uneven: Annotated[NonNegative, Field(le=uncertain.MOST_OPTICS)] | None = None
    """With `optics`, the standard deviation of log μa within a tissue, from which its estimate
    starts. By default it is 0.2 for measured data, and 0 for simulated."""
    organs: Annotated[NonNegative, Field(le=uncertain.MOST_MOVE)] | None = None
    """With `optics`, the standard deviation of the places of all tissues but `bone` and `lung`, in
    mm. By default it is 1 for measured data in an atlas's organs, and otherwise 0."""
    optodes: Annotated[NonNegative, Field(le=uncertain.MOST_SHIFT)] | None = None
    """The standard deviation of an optode's place along the surface: by default 0.2 for measured
    data, and 0 for simulated data or a camera's."""
    pose: Annotated[NonNegative, Field(le=uncertain.MOST_SHIFT)] | None = None
    """That of the sources' places as a whole, and of the detectors', in mm. By default it is what
    [the fit of the pose](pose.md) leaves, and 0 for a pose that was not moved."""
    background: bool | None = None
    """There is dye or autofluorescence outside the regions of `amounts`: by default, in measured
    data with such regions."""
    skin: bool | None = None
    """With `optics`, the loss of light through the skin may be fitted too: by default, unless the
    scan is a camera's."""
    leakage: bool | None = None
    """Some excitation passes the fluorescence filter: by default, in measured data."""
