"""Warn of sizes and optical properties that look as if they were given in another unit."""

import logging
from collections.abc import Iterable

from mcfmt.scene.anatomy import Tissue
from mcfmt.scene.medium import Medium
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)


def warn_of_size(subject: str, extent: Floats, voxel: float) -> None:
    """Bodies lie between a mouse's organ and a person."""
    if unit := _unit_of_length(extent, voxel):
        logger.warning(
            "%s: the body measures %s mm, which looks like %s taken for mm; check the unit",
            subject,
            " × ".join(f"{length:.4g}" for length in extent),
            unit,
        )


def _unit_of_length(extent: Floats, voxel: float) -> str | None:
    longest = extent.max()
    if longest > 2500:
        return "microns"
    if 0 < longest < 0.4:
        return "metres"
    # A whole mouse in cm is as long as a small phantom in mm, but thinner and in finer voxels.
    is_mouse = longest < 13 and extent.min() < 4 and voxel < 0.03
    return "cm" if longest and (longest < 4 or is_mouse) else None


def warn_of_optics(tissues: Iterable[Tissue]) -> None:
    """Of tissues without their dye, which may absorb any amount."""
    suspects: dict[str, dict[str, Medium]] = {}
    for tissue in tissues:
        for medium in (tissue.excitation, tissue.emission):
            if unit := _unit_of_optics(medium):
                suspects.setdefault(unit, {}).setdefault(tissue.name, medium)
    for unit, media in suspects.items():
        first = next(iter(media.values()))
        logger.warning(
            "tissues: the optics of %s (mua %.3g, musp %.3g) look like %s; give them in 1/mm",
            ", ".join(media),
            first.mua,
            first.musp,
            unit,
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
