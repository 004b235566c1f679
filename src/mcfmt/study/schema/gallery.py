"""Keys of the figure for a paper."""

from typing import Literal

from pydantic import field_validator

from mcfmt.errors import InputError
from mcfmt.study.schema.base import NonNegative, Real, Section


class Gallery(Section):
    region: str | None = None
    """The region of `amounts` through whose centre each slice passes; by default, the first."""
    across: Literal["x", "y", "z"] | None = None
    """The axis that the slices cut across: by default the body's longest, or all for one scan."""
    window: tuple[NonNegative, NonNegative] | None = None
    """The ends of the colour scale, in µmol/L or else the image's unit. By default they are the
    highest value shown, and a tenth of it."""
    ct_window: tuple[Real, Real] | None = None
    """The values of the CT or `backdrop` that are black and white; for a CT, −600 and 1000 HU."""

    @field_validator("window", "ct_window")
    @classmethod
    def _rises(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise InputError(f"is {list(ends)}; give the low end, and then a higher one")
        return ends
