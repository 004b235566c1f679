"""Mouse organs by wavelength: the geometric mean of two published tables."""

from typing import NamedTuple

from mcfmt.errors import InputError
from mcfmt.scene.presets import absorbers, names

# The SD of log μa and log μs′ between the two tables, over all organs that both have.
UNCERTAINTY = 0.5
# What MCX's Digimouse has for every tissue.
_ANISOTROPY, _INDEX = 0.9, 1.37
_REFERENCE = 750  # nm


class Organ(NamedTuple):
    """μs′ is `musp` in 1/mm at 750 nm, and falls as the wavelength to the power `b`. `blood` and
    `water` are shares of the volume."""

    musp: float
    b: float
    blood: float
    saturation: float
    water: float
    synonyms: str = ""


ORGANS = {
    "adipose": Organ(1.14, 0.53, 0.0033, 0.7, 0.5, "fat adipose-tissue"),
    # Only one of the tables has it, with the values that it gives the heart's and the gut's walls.
    "bladder": Organ(0.96, 0.7, 0.044, 0.75, 0.4, "urinary-bladder"),
    "body": Organ(0.71, 0.7, 0.034, 0.75, 0.6, "soft-tissue"),
    "bone": Organ(1.4, 1.08, 0.035, 0.8, 0.21, "bones skeleton skull"),
    "brain": Organ(1.25, 0.95, 0.031, 0.6, 0.64),
    "heart": Organ(0.89, 1.06, 0.047, 0.75, 0.45, "heart-wall myocardium"),
    "intestine": Organ(0.98, 0.97, 0.02, 0.8, 0.45, "intestines bowel gut"),
    "kidney": Organ(1.03, 1.1, 0.082, 0.75, 0.8, "kidneys"),
    "liver": Organ(0.6, 0.88, 0.215, 0.75, 0.65),
    "lung": Organ(1.56, 0.61, 0.141, 0.85, 0.62, "lungs"),
    # Alexandrakis's 0.31/mm is left out: other tables have 0.66 to 0.89.
    "muscle": Organ(0.82, 0.7, 0.055, 0.8, 0.45, "muscles skeletal-muscle"),
    "skin": Organ(1.18, 0.9, 0.045, 0.75, 0.55),
    "spleen": Organ(0.6, 0.88, 0.215, 0.75, 0.65),
    "stomach": Organ(1.11, 0.83, 0.021, 0.7, 0.57, "stomach-wall"),
    "tumour": Organ(0.69, 0.7, 0.034, 0.75, 0.4, "tumor"),
}


def find(typed: str) -> str:
    return names.find(typed, {name: organ.synonyms for name, organ in ORGANS.items()})


def usual_name(name: str) -> str:
    """Return the preset that a tissue is named after, or else its name as it is."""
    try:
        return find(name)
    except InputError:
        return name


def optics(name: str, wavelength: float) -> dict[str, float]:
    """The arguments of `Medium.reduced`."""
    organ = ORGANS[find(name)]
    mua = organ.blood * absorbers.blood(wavelength, organ.saturation)
    mua += organ.water * absorbers.water(wavelength)
    musp = organ.musp * (wavelength / _REFERENCE) ** -organ.b
    # Rounded, so that a digest does not hang on the last bit of a machine's pow().
    return {"mua": round(mua, 6), "musp": round(musp, 6), "g": _ANISOTROPY, "n": _INDEX}
