"""What a scan measures: its words and its units."""

from typing import NamedTuple


class Measurand(NamedTuple):
    """The `light` that is recorded shows the `stuff`. Each voxel of an image holds `image`, and
    each region an `amount`. `image_unit` is in ASCII, as the headers of files need it."""

    light: str
    stuff: str
    image: str
    image_unit: str
    amount: str
    unit: str

    @property
    def image_label(self) -> str:
        return f"{self.image} ({self.image_unit.replace('^3', '³')})"


DYE = Measurand("fluorescence", "dye", "yield", "1/mm", "∫ yield dV", "mm²")
GLOW = Measurand("bioluminescence", "light", "emission", "photons/s/mm^3", "emission", "photons/s")


def measurand(*, calibrated: bool = True, luminescent: bool = False) -> Measurand:
    found, unknown = GLOW if luminescent else DYE, "arbitrary units"
    return found if calibrated else found._replace(image_unit=unknown, unit=unknown)
