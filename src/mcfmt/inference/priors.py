"""Every prior of the model, with its reason.

A value is a standard deviation unless its reason says otherwise. An `assumed` one is a judgement of
what is usual. A `measured` one is an error of the model, from benchmarks/model_errors.py. A `tuned`
one was chosen on simulated scans. Numerical tolerances stand with their code.
"""

from typing import Literal, NamedTuple

from mcfmt.data.uncertain import Uncertain


class Prior(NamedTuple):
    name: str
    value: float
    unit: str
    basis: Literal["assumed", "measured", "tuned"]
    reason: str


TABLE: list[Prior] = []


def _assumed(name: str, value: float, unit: str, reason: str) -> float:
    TABLE.append(Prior(name, value, unit, "assumed", reason))
    return value


def _measured(name: str, value: float, unit: str, reason: str) -> float:
    TABLE.append(Prior(name, value, unit, "measured", reason))
    return value


def _tuned(name: str, value: float, unit: str, reason: str) -> float:
    TABLE.append(Prior(name, value, unit, "tuned", reason))
    return value


# fmt: off
# The dye in a region
FURTHER_LUMP = _assumed("each of three further lumps", 0.1, "probability",
    "A choice: most regions hold one lump. All shares among those present are as likely.")
LUMP_OFFSET = _assumed("lump: centre", 0.7, "of the region's spread",
    "A choice: a region is drawn around its dye.")
FURTHER_OFFSET = _assumed("further lump: centre", 1.0, "of the region's spread",
    "It may lie anywhere in the region.")
LUMP_SMALLEST = _assumed("lump: least radius", 0.5, "cells",
    "A bound: no smaller lump can be resolved.")
LUMP_LARGEST = _assumed("lump: greatest radius", 3, "of the region's radius",
    "A bound, at which the lump fills its region evenly.")
LUMP_SMALLNESS = _assumed("lump: preference for small", 2, "power",
    "A choice: a region has a margin. Log radius is a uniform number to this power.")
LUMP_SKEW = _assumed("lump: distortion", 0.4, "log",
    "A choice, which allows tubes and sheets as well as balls.")
HOLLOW = _assumed("lump: hollow", 0.15, "probability",
    "A choice: some tumours take up dye only in their rim.")
MARGIN = _assumed("lump: keeps off the border", 0.3, "probability",
    "A choice: a region is often its dye's outline with a margin, whatever that outline is.")
WIDEST_MARGIN = _assumed("lump: widest margin", 0.5, "of the region's greatest depth",
    "A bound. All narrower ones are as likely.")
AMOUNT = _assumed("amount, while shapes are fixed", 30, "of what would give all the light",
    "Vague.")
AMOUNT_FLOOR = _assumed("amount: end of the 1/|amount| prior", 0.5, "standard errors",
    "A choice. Below it the prior is flat; a wholly flat one takes the noise's best peak for dye.")
TEXTURE = _assumed("unevenness of a region's dye: least", 0.3, "of its level",
    "A choice: no dye is an even ellipsoid. The evidence may widen it.")
TEXTURE_LENGTH = _assumed("unevenness of a region's dye: range", 2.5, "mm",
    "A choice: about the finest detail that diffuse light shows.")
FIRST_TEXTURE = _assumed("unevenness, before a lump is shaped", 2, "of what gives all the light",
    "Starts the search by evidence.")
STRAY = _assumed("dye outside the regions", 5.0, "standard errors",
    "A threshold that noise seldom passes in any voxel. Such dye is reported if it is detected.")
SEEN_STRAY = _assumed("dye outside the regions: least sensitivity", 0.01, "of the best region's",
    "A threshold. Further off, a faint error of the model would be reported as a huge amount.")

# The optics, the optodes and the skin
_assumed("optics (default of uncertain.optics)", Uncertain.optics, "log μa, log μs′",
    "Published values of a tissue differ by about this much.")
_assumed("optode shift (default of uncertain.optodes)", Uncertain.optodes, "mm",
    "An optode's place along the surface.")
_assumed("uneven μa (default of uncertain.uneven)", Uncertain.uneven, "log μa",
    "Blood is not spread evenly through a tissue. Starts the search by evidence.")
LEAST_UNEVEN_OPTICS = _assumed("uneven μa: least", 0.1, "of uncertain.uneven",
    "A bound on that search.")
UNEVEN_LENGTH = _assumed("uneven μa: finest scale", 3.0, "mm",
    "Light averages over finer detail. Half of the variance lies at 2.2 times the scale.")
UNEVEN_SCATTERING = _assumed("uneven μs′", 0.5, "of the unevenness of μa",
    "It varies less than blood does, but ribs and fat are finer than a CT's labels.")
ORGANS_LENGTH = _assumed("organs' places: scale", 5.0, "mm",
    "Over this distance, an organ's border errs alike.")
BORDER_LEFT = _assumed("organs' places: what the fit leaves", 0.7, "of uncertain.organs",
    "About half of the variance. It decides how much of a lesion at its border an organ holds.")
UNEVEN_DETAIL = _assumed("uneven optics: variance below the finest scale", 1, "power of the scale",
    "As in a rough field, whose correlation falls exponentially.")
ORGANS_DETAIL = _assumed("organs' places: variance below that scale", 2, "power of the scale",
    "Tissue does not tear, so its strain is bounded.")
BETWEEN_BANDS = _assumed("μa: emission against excitation", 0.2, "of uncertain.optics",
    "A tissue's optics err mostly alike at both wavelengths.")
SHARED_BETWEEN_BANDS = _assumed("μa: the same, in all tissues alike", 0.3, "of uncertain.optics",
    "The blood's saturation tilts every tissue's spectrum.")
SCATTERING_BETWEEN_BANDS = _assumed("μs′: the same", 0.3, "of those two",
    "It falls only as about the first power of the wavelength: by 5% from one colour to the other.")
FARTHEST = _assumed("optics, their unevenness, and shifts: bound", 4.0, "standard deviations",
    "Diffusion's ratios are not trusted further.")
EXCITATION_SCALE = _assumed("scale of the excitation", 10.0, "log",
    "Vague: its unit is arbitrary.")
GAIN = _assumed("gain of an optode", 0.2, "log",
    "Contact differs among optodes. Starts the search by evidence.")
LEAST_GAIN = _assumed("gain of an optode: least", 0.01, "log",
    "A bound on that search.")
FURTHER_GAIN = _assumed("gain at emission against excitation", 0.05, "log",
    "Contact is much the same in both colours. Starts the search by evidence.")
LEAST_FURTHER_GAIN = _assumed("gain at emission: least", 0.003, "log",
    "A bound on that search.")
SHARED_RESIDUAL = _assumed("share of the excitation's residual", 0.3, "relative",
    "Both its first value and its step. A flaw in the body is in both colours; noise is not.")
SKIN = _assumed("loss through the skin: least", 0.2, "log",
    "Rough skin, fur or a holder change how much light leaves. The evidence may widen it.")
MOST_SKIN = _assumed("loss through the skin: bound", 1.5, "log",
    "Diffusion's ratios are not trusted further.")
NEAR_FIELD = _tuned("excitation near a source", 0.015, "relative",
    "The model's error at the next row's distance, from which it falls exponentially.")
NEAR_FIELD_LENGTH = _tuned("excitation near a source: range", 3.0, "transport lengths",
    "Light is not yet diffuse there.")
BESIDE_SOURCE = _tuned("noise beside a source", 0.2, "relative",
    "Light varies too fast there for voxels and a linear shift. It fades in two transport lengths.")

# Other light
LEVEL = _assumed("main background, and leakage", 3, "of what would give all the light",
    "Vague.")
BETWEEN_TISSUES = _assumed("background of another tissue", 2.0, "of the main tissue's",
    "Organs differ. A tissue that shows a higher level takes that in place of the main one's.")
UNEVEN = _assumed("background: unevenness", 0.3, "of its level",
    "At each of two scales. Starts the search by evidence.")
LEAST_UNEVEN = _tuned("background: least unevenness", 0.15, "of its level",
    "Gains hide part of the field, so the data are not trusted to show it smoother.")
POSE = _assumed("baseline: displacement", 1.0, "mm",
    "Organs lie elsewhere in each scan. Starts the search by evidence.")
POSE_LENGTH = _assumed("baseline: range of a displacement", 8.0, "mm",
    "An organ moves as a whole.")
POSE_LEVEL = _assumed("baseline: change of level", 0.1, "for each mm of displacement",
    "An organ's absorption moves with it, and changes its light.")
POSE_REST = _assumed("baseline: what is not linear in a displacement", 0.5, "relative",
    "It rests on a rough image and on the last fit.")
EVEN_IMAGE = _assumed("even dye, when a scan is only screened", 10, "of what gives all the light",
    "Vague.")
USUAL_DYE = (
    _assumed("μa of an unknown dye at excitation", 0.03, "1/mm at 1 µmol/L",
        "The mean for a near-infrared dye. A reference scan fits a factor of 1 ± 1 on it."),
    _assumed("μa of an unknown dye at emission", 0.01, "1/mm at 1 µmol/L",
        "The mean, likewise."),
)
USUAL_ABSORPTION = _assumed("μa of an unknown dye, by its yield", 10.0, "ratio",
    "At excitation, for a quantum yield of 0.1. It only widens intervals.")

# Noise
LEAST_NOISE = _assumed("least noise", 0.002, "relative",
    "A bound: no row is modelled better.")
LEAST_EXCITATION_VARIANCE = _assumed("least noise of the excitation", 1e-5, "variance of the log",
    "A bound, likewise.")
NOISE_OF_A_PATCH = _tuned("least noise of a camera's patch", 0.05, "relative",
    "A bound, for images too. The model's errors are smooth, so residuals cannot show them.")
SHARED_ERROR = _tuned("error that a camera's pixels share", 0.05, "relative",
    "In both colours: the skin's texture and place, the light near an optode, Monte Carlo noise.")
SHARED_LENGTH = _assumed("error that a camera's pixels share: range", 3.0, "mm",
    "A few transport lengths, among sources and among detectors. Its correlation is 0.6 there.")
OUTLYING = _assumed("outlier", 3.0, "standard deviations",
    "A threshold, beyond which a row's variance grows as its residual's fourth power.")
WILD = _assumed("wild row", 5.0, "standard deviations",
    "A threshold that Gaussian noise passes in one row of two million.")
WILD_SHARE = _assumed("wild row: least residual", 0.25, "relative",
    "A threshold. A nearer row loses weight, but is not left out.")
WILD_EXCITATION = _tuned("wild excitation: least residual", 2, "factor",
    "A threshold. The noise of the modelled excitation has long tails.")

# Bioluminescence
SHARED_BLOOD = _tuned("blood, in all tissues alike", 0.8, "of uncertain.optics",
    "Without excitation, one band rests on this prior. Errors of tissues do not average out.")
SHARED_SATURATION = _assumed("blood's saturation, in all tissues alike", 0.08, "absolute",
    "Anaesthesia and the gas that is breathed change it.")
SATURATION = _assumed("blood's saturation in a tissue", 0.06, "absolute",
    "Organs differ in their share of venous blood.")
SCATTERING_SLOPE = _assumed("slope of a tissue's μs′", 0.06, "log, over 100 nm",
    "Published powers of the wavelength differ by about 0.4.")
BAND_SHARE = _assumed("a band's share of the light", 0.03, "log",
    "Of the spectrum at that temperature, and of the filter's calibration.")
PEAK = _assumed("a preset luciferase's peak", 8.0, "nm",
    "It moves with temperature and pH.")
WIDTH = _assumed("a preset luciferase's width", 0.2, "log",
    "Its shape is a Gaussian of an assumed width.")
BAND_ABSORPTION = _assumed("a band's absorption", 0.02, "log μa",
    "Blood and water are not all that absorbs.")
BAND_RATIO = _assumed("a band's absorption, by diffusion's ratios", 0.05, "of its log change",
    "From the wavelength that was traced.")
HALF_BAND = _assumed("half of a filter of unknown width", 6.0, "nm",
    "Its redder part passes more. That is as the square of the change of log μa over this range.")
CARRIED_OPTICS = _assumed("optics from a fluorescence scan: each tissue's", 0.1, "log μa, log μs′",
    "Beyond that fit's own error: water and pigments absorb another share in each band.")
CARRIED_RIDGE = _assumed("optics from a fluorescence scan: μs′ against μa", 0.15, "log",
    "In all tissues alike. Steady light barely tells them apart.")
LOSS_AT_THE_SKIN = _assumed("light lost at the skin, without excitation", 0.05, "log",
    "Its texture, and what lies on it. No ratio cancels that.")

# Lifetimes and several dyes
OPTODE_DELAY = _assumed("delay of an optode", 0.03, "ns",
    "Fibres differ in length. Starts the search by evidence.")
LEAST_DELAY = _assumed("delay: least error", 0.001, "ns",
    "A bound, for optodes and for rows.")
INSTRUMENT_DELAY = _assumed("delay of the instrument", 10.0, "ns",
    "Vague.")
SPEED = _assumed("speed of light", 0.02, "relative",
    "Every modelled delay errs through n and g.")
CLOCK = _assumed("delay between the colours", 0.005, "ns",
    "Filters and detectors delay them differently, which no residual shows.")
IRF_CLOCK = _assumed("delay of an instrument response", 0.01, "ns",
    "It is measured at another time than the scan.")
LIFETIME = _assumed("lifetime", 2, "of the pooled lifetime, plus 1 ns",
    "Vague, about the pooled lifetime.")
TISSUE_LIFETIME = _assumed("lifetime of another tissue", 0.3, "ns",
    "For each unit of that tissue's prior level, which is twice its light.")
LEAST_FIELD_LIFETIME = _assumed("lifetime from place to place: least", 0.05, "ns",
    "A bound on the search by evidence, for the background.")
HIDDEN_BACKGROUND = _assumed("background inside a region", 0.15, "relative",
    "It is not that around the region, and steady light takes the difference for dye.")
STATED_LIFETIME = _assumed("stated lifetime of a dye", 0.02, "relative",
    "Its error moves light among the dyes.")
STATED_SPECTRUM = _assumed("stated spectrum of a dye", 0.02, "relative",
    "Likewise, for each band.")
UNMIXING_DELAY = _assumed("delay of the light, in unmixing", 0.01, "ns",
    "Likewise.")

# The model's own errors
MODEL_ERROR = _measured("error of the model", 0.02, "relative",
    "Voxels, bins and g scale all rows alike. Against finer voxels and another g.")
RATIO_ERROR = _measured("diffusion's ratios", 0.09, "of the change that they make",
    "Against photons that were traced in the changed body. Also between bands.")
SCATTERING_TOLD = _tuned("μs′ from steady light", 0.5, "of diffusion's slope",
    "Photons answer 0.8 to 1.3 of it, but a rough skin passes for twice the error of the fit.")
SHADOW_ERROR = _tuned("the dye's shadow on itself", 0.3, "of its logarithm",
    "By so much one dense, simulated bead read low.")
ORGAN_SCATTERING = _tuned("an organ's border, as its μs′", 0.2, "log, at the same μa·μs′",
    "Without this term, the liver's μs′ was fitted so far off in simulated mice.")
ORGAN_TOTAL = _tuned("all dye of an organ that may move", 0.2, "log",
    "Light shows only its rim. Simulated livers' totals were so much further off than their fits.")
# fmt: on
