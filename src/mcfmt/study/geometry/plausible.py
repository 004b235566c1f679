"""Refuse sizes and optical properties that look as if they were given in another unit."""

from collections.abc import Iterable

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.anatomy import Tissue
from mcfmt.scene.medium import Medium
from mcfmt.scene.vectors import Floats


def check_size(extent: Floats, spacing: Floats, *, has_scale: bool, is_mouse: bool) -> None:
    """Refuse a body smaller than a mouse's organ, or larger than a person's head.

    `is_mouse` says that its tissues are presets, and `has_scale` that its file takes that key.
    """
    if not (slip := _slip_of_length(extent, spacing, has_scale, is_mouse)):
        return
    cause, scale = slip
    cure = f"set scale: {scale:g} beside the file" if has_scale else "give its lengths in mm"
    raise InputError(
        f"the body measures {' × '.join(f'{length:.4g}' for length in extent)} mm, which looks "
        f"like {cause}; {cure}, or add `meant: [size]` if it is right"
    )


def _slip_of_length(
    extent: Floats, spacing: Floats, has_scale: bool, is_mouse: bool
) -> tuple[str, float] | None:
    thickness, width, length = np.sort(extent)
    if length > 2500:
        return "microns taken for mm", 1e-3
    # A rat with its tail is as long, but not as wide.
    is_giant = width > 100 and (is_mouse or (length > 280 and width > 150) or spacing.min() >= 3)
    if has_scale and is_giant and thickness > 50:
        return "a header scaled up ten times, as for software made for people", 0.1
    if 0 < length < 0.4:
        return "metres taken for mm", 1e3
    # An animal in cm is as long as a small phantom in mm, but thinner and in finer voxels.
    is_slim = length < 13 and width < 5 and spacing.max() < 0.065
    if length and (length < 1.5 or (length < 4 and spacing.max() <= 0.1) or is_slim):
        return "cm taken for mm", 10
    return None


def check_optics(tissues: Iterable[Tissue]) -> None:
    """Refuse optics in 1/cm or 1/m. `tissues` are without their dye."""
    for tissue in tissues:
        for medium in (tissue.excitation, tissue.emission):
            if unit := _unit_of_optics(medium):
                raise InputError(
                    f"tissues.{tissue.name}: mua {medium.mua:.3g} and musp {medium.musp:.3g} look "
                    f"like {unit}; give them in 1/mm, or add `meant: [optics]` if they are"
                )


def _unit_of_optics(medium: Medium) -> str | None:
    """Scattering tells: most tissues have μs′ near 1/mm, while μa spans four decades."""
    mua, musp = medium.mua, medium.musp
    if musp >= 250:
        return "1/m"
    if musp >= 9.5:  # beyond any tissue; undiluted Intralipid gets here, but hardly absorbs
        return "1/cm" if mua >= 0.01 else None
    # In blue light white matter scatters as much and absorbs less; epidermis and blood absorb more.
    return "1/cm" if musp >= 7.5 and 0.15 <= mua < 3 else None
