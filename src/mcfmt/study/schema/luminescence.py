"""Keys of a study of bioluminescence."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from mcfmt.data.emission import escaping
from mcfmt.errors import InputError
from mcfmt.scene.presets import absorbers, luciferases
from mcfmt.scene.vectors import Floats
from mcfmt.study.schema.base import FolderName, Positive, Section
from mcfmt.study.schema.body import Nanometres

_ROUNDING = 0.01  # of the shares' sum


class Luminescence(Section):
    spectrum: Annotated[dict[Nanometres, Positive], Field(min_length=1)] | None = None
    """For the middle of each band, in nm, the part of all emitted photons that falls in it."""
    preset: Annotated[str, AfterValidator(luciferases.find)] | None = None
    """In place of `spectrum`: [a luciferase](bioluminescence.md#the-spectrum), such as firefly."""
    width: Annotated[Positive, Field(le=200)] | None = None
    """That of each filter, in nm. By default it is as Living Image states it, or 20 for a `preset`.
    Otherwise a band is taken to have one wavelength, and the intervals allow for that."""
    optics_from: FolderName | None = None
    """A fluorescence study in this working folder, of the same anatomy, that has been run. The
    optics that it fitted to each case serve the case of the same name."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.require_one("spectrum", "preset")
        if (total := sum((self.spectrum or {}).values())) > 1 + _ROUNDING:
            raise InputError(
                f"spectrum: its shares sum to {total:.3g}, which is over one; give each band's "
                "part of all emitted photons, and not a percentage or its height against the peak"
            )
        return self

    def sampled(self) -> tuple[Floats, Floats]:
        """Wavelengths and their shares. A preset has those within the tissues' range."""
        if self.spectrum:
            return np.array(list(self.spectrum)), np.array(list(self.spectrum.values()))
        assert self.preset
        wavelengths = np.arange(absorbers.SHORTEST, absorbers.LONGEST + 1.0)
        return wavelengths, luciferases.shares(self.preset, wavelengths)

    @property
    def traced(self) -> float:
        """The wavelength of the photons: near the mean of the light that leaves a mouse."""
        wavelengths, shares = self.sampled()
        mean = np.average(wavelengths, weights=shares * escaping(wavelengths))
        return float(wavelengths[np.abs(wavelengths - mean).argmin()])
