"""The light of a luciferase, as the bands of a scan see it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.errors import InputError
from mcfmt.scene.medium import Medium
from mcfmt.scene.presets import absorbers
from mcfmt.scene.vectors import Floats

OPEN = "open"  # the band of a scan without a filter
_SATURATION = 0.75
_WIDEST_GROUP = 0.7  # in log μa


class Line(NamedTuple):
    """The `share` of all emitted photons that a band passes as if they had one wavelength."""

    band: str
    wavelength: float
    share: float


@dataclass(frozen=True, kw_only=True)
class Emission:
    """`media` has the tissues, by label, at each line's wavelength. The detectors' Green's
    functions are those at the wavelength `traced`. `knows_widths` says that the lines span their
    filters. Their shares are those of the `preset`, if there is one. `optics` are those that a
    fluorescence scan has fitted, as changes from the tissues of this study."""

    lines: tuple[Line, ...]
    media: tuple[Mapping[int, Medium], ...]
    traced: float
    knows_widths: bool = False
    preset: str | None = None
    optics: FittedOptics | None = None

    @property
    def bands(self) -> list[str]:
        return list(dict.fromkeys(line.band for line in self.lines))

    @property
    def shares(self) -> Floats:
        """[band, line]."""
        return np.array([[x.share * (x.band == band) for x in self.lines] for band in self.bands])

    @property
    def weights(self) -> Floats:
        """[band, line]: roughly, each line's part in the light that its band shows at the skin."""
        leaving = self.shares * escaping(self.wavelengths)
        return leaving / leaving.sum(axis=1, keepdims=True)

    @property
    def wavelengths(self) -> Floats:
        return np.array([line.wavelength for line in self.lines])


def band_name(typed: object) -> str:
    """A filter's middle in nm, as "620", or `OPEN`."""
    text = str(typed).strip().lower()
    if found := re.fullmatch(r"(\d+(?:[.,]\d*)?) ?(?:nm)?", text):
        return f"{float(found[1].replace(',', '.')):g}"
    if text in ("", OPEN, "open filter", "none"):
        return OPEN
    raise InputError(f"the band {typed!r} is no wavelength; give its middle in nm, or {OPEN}")


def log_blood(wavelengths: Floats | float, change: Floats | float = 0.0) -> Floats:
    """The log μa of blood whose saturation is by `change` above the usual. Beyond the presets'
    range it stays as at their ends."""
    within = np.clip(wavelengths, absorbers.SHORTEST, absorbers.LONGEST)
    saturation = np.clip(np.add(_SATURATION, change), 0.1, 1)
    return np.log(np.vectorize(absorbers.blood)(within, saturation))


def escaping(wavelengths: Floats) -> Floats:
    """Roughly, the share of the light that crosses 4 mm of soft tissue. It serves for weights."""
    return np.exp(-1.2 * np.exp(log_blood(wavelengths) / 2))


def lines_of(band: str, wavelengths: Floats, shares: Floats) -> list[Line]:
    """A few lines that pass through tissue as these do. Wavelengths that blood absorbs alike make
    one line, as in the k-distributions of atmospheric optics."""
    logs = log_blood(wavelengths)
    edges = np.linspace(logs.min(), logs.max(), math.ceil(np.ptp(logs) / _WIDEST_GROUP) + 1)
    groups, lines = np.digitize(logs, edges[1:-1]), []
    for own in (groups == group for group in np.unique(groups)):
        steps = np.arange(wavelengths[own].min(), wavelengths[own].max() + 0.5)
        typical = np.abs(log_blood(steps) - np.average(logs[own], weights=shares[own])).argmin()
        lines.append(Line(band, float(steps[typical]), float(shares[own].sum())))
    return lines
