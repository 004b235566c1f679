"""Luciferases' spectra at 37 °C. docs/bioluminescence.md gives the source of each peak.

Only the peaks are quoted. The shape is a Gaussian in the photon's energy, of an assumed width.
"""

import numpy as np

from mcfmt.scene.presets import names
from mcfmt.scene.vectors import Floats

# In nm, with other names.
PEAKS = {
    "firefly": (612, "fluc luc2"),
    "red firefly": (620, "fluc-red"),
    "click beetle red": (615, "cbr cbred"),
    "AkaLumine": (660, ""),
}
_ELECTRONVOLT = 1239.84  # nm
_DEVIATION = 0.115  # eV: 82 nm at half the height, for a peak at 612 nm


def find(typed: str) -> str:
    return names.find(typed, {name: others for name, (_, others) in PEAKS.items()})


def _offsets(name: str, wavelengths: Floats) -> Floats:
    return _ELECTRONVOLT * (1 / wavelengths - 1 / PEAKS[name][0]) / _DEVIATION


def shares(name: str, wavelengths: Floats) -> Floats:
    """The part of all photons in each nm."""
    density = np.exp(-(_offsets(name, wavelengths) ** 2) / 2) / (_DEVIATION * (2 * np.pi) ** 0.5)
    return density * _ELECTRONVOLT / wavelengths**2


def slopes(name: str, wavelengths: Floats) -> Floats:
    """[2, wavelength]: of the log `shares`, by the peak in nm and by the log width."""
    offsets = _offsets(name, wavelengths)
    return np.array([-offsets * _ELECTRONVOLT / PEAKS[name][0] ** 2 / _DEVIATION, offsets**2 - 1])
