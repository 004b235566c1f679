"""The absorption of whole blood and of water, in 1/mm, by wavelength in nm."""

import math

import numpy as np

from mcfmt.errors import InputError, number

SHORTEST, LONGEST = 500, 900

# Molar extinction in 1/(cm mol/L), every 4 nm: Scott Prahl's compilation of Gratzer and Kollias.
_OXYHAEMOGLOBIN = (
    20933, 20418, 19996, 20150, 21002, 24202, 29269, 35990, 43876, 49752, 53236, 52096, 46660,
    39675, 34477, 32613, 33916, 40172, 49172, 55540, 50104, 34640, 19763, 10468, 5684, 3200, 2128,
    1648, 1364, 1110, 942, 774, 659, 561, 479, 442, 405, 379, 357, 335, 320, 308, 298, 290, 282,
    278, 274, 274, 278, 282, 290, 298, 308, 320, 332, 348, 364, 381, 399, 419, 446, 473, 503, 533,
    562, 586, 610, 636, 664, 689, 710, 731, 748, 764, 786, 816, 836, 856, 872, 887, 916, 945, 965,
    983, 1001, 1022, 1043, 1054, 1062, 1073, 1092, 1111, 1123, 1133, 1143, 1154, 1165, 1174, 1182,
    1190, 1198,
)  # fmt: skip
_DEOXYHAEMOGLOBIN = (
    20862, 22804, 24745, 26937, 29263, 31590, 34398, 37490, 40584, 43592, 46592, 49708, 52496,
    54080, 54540, 53788, 50572, 46948, 43340, 40092, 37020, 34333, 31075, 25470, 19800, 14677,
    12568, 10478, 8591, 7345, 6510, 5907, 5367, 4931, 4602, 4345, 4088, 3858, 3643, 3428, 3227,
    3054, 2881, 2709, 2554, 2408, 2261, 2115, 2000, 1898, 1794, 1688, 1584, 1497, 1411, 1326, 1244,
    1153, 1102, 1102, 1116, 1207, 1333, 1515, 1560, 1549, 1460, 1361, 1262, 1164, 1075, 997, 922,
    860, 803, 762, 737, 724, 712, 701, 694, 693, 693, 693, 693, 692, 692, 692, 691, 691, 694, 698,
    702, 710, 718, 726, 733, 740, 747, 755, 762,
)  # fmt: skip
_HAEMOGLOBIN = 150 / 64_500  # mol/L in whole blood
# The refractive index's imaginary part times 10⁹, every 25 nm: Hale and Querry (1973).
_WATER = (
    0.995, 1.34, 1.97, 3.61, 10.9, 13.9, 16.4, 22.3, 33.5, 91.5, 156, 148, 125, 182, 293, 391, 486,
)  # fmt: skip


def blood(wavelength: float, saturation: float) -> float:
    oxy, deoxy = _at(wavelength, _OXYHAEMOGLOBIN), _at(wavelength, _DEOXYHAEMOGLOBIN)
    return mua_of(saturation * oxy + (1 - saturation) * deoxy, _HAEMOGLOBIN)


def water(wavelength: float) -> float:
    return 4 * math.pi * _at(wavelength, _WATER) * 1e-9 / (wavelength * 1e-6)


def mua_of(extinction: float, concentration: float) -> float:
    """From a decadic molar extinction in 1/(cm mol/L), and mol/L."""
    return math.log(10) * extinction * concentration / 10


def _at(wavelength: float, table: tuple[float, ...]) -> float:
    if not SHORTEST <= number("wavelength", wavelength) <= LONGEST:
        raise InputError(
            f"tissue presets hold from {SHORTEST} to {LONGEST} nm, not at {wavelength:g}; "
            "correct the wavelengths, or give the optics in place of the preset"
        )
    return float(np.interp(wavelength, np.linspace(SHORTEST, LONGEST, len(table)), table))
