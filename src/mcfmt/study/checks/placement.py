"""Whether a case's organs, optodes and cameras lie where the study puts them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mcfmt.analysis.checks import Check
from mcfmt.analysis.checks.atlas import check_atlas
from mcfmt.analysis.checks.geometry import check_geometry
from mcfmt.analysis.checks.outline import check_outline
from mcfmt.analysis.checks.sides import Sides, check_sides, distance_between, leaning
from mcfmt.data.uncertain import FEWEST_TO_SCREEN
from mcfmt.digest import digest_of
from mcfmt.scene.anatomy import ROLES, Anatomy, Optodes
from mcfmt.scene.optodes import Fibre
from mcfmt.scene.region import region
from mcfmt.scene.vectors import Floats
from mcfmt.study.checks.layout import lit_layout, paired_layout
from mcfmt.study.geometry import cache
from mcfmt.study.plan import Plan

_MESH = 1.0  # mm


def checks_of(plan: Plan) -> list[Check]:
    found = [check_atlas(plan.atlas_fit)] if plan.atlas_fit else []
    found += [*plan.instrument.posing.checks, *_left_out(plan)]
    if plan.is_simulated:
        reason = "the data are simulated from the study's own optodes"
        return [*found, Check("geometry", "ok", reason)]
    if sides := sides_of(plan):
        found.append(check_sides(sides, [own.tissues or () for own in plan.study.amounts.values()]))
    if not plan.study.luminescence:
        found.append(check_geometry(*lit_layout(plan)))
    return found + ([check_outline(plan.sightings)] if plan.sightings else [])


def _left_out(plan: Plan) -> Iterator[Check]:
    """A raster may well reach beyond the animal, but a fibre that has light has touched it."""
    for index, role in enumerate(ROLES):
        if not (beside := plan.listed(role).beside):
            continue
        detail = f"the {role}s {', '.join(beside)} lie beside the body, and are left out"
        is_odd = len(beside) > 2 * len(plan.optodes[role])
        if not plan.is_simulated and (index or isinstance(plan.optodes[role][0], Fibre)):
            is_odd |= any(pair[index] in beside for pair, _ in plan.scan("measurements").left_out)
        cure = "; check their positions and directions"
        yield Check("optodes", "warn" if is_odd else "ok", detail + cure * is_odd)


@lru_cache(maxsize=4)
def sides_of(plan: Plan) -> Sides | None:
    """None unless an atlas has placed organs whose side is not known."""
    if plan.mirrored_labels is None or plan.is_simulated:
        return None
    both = plan.first_anatomy, replace(plan.first_anatomy, labels=plan.mirrored_labels)
    if plan.study.luminescence:
        return Sides(0, distance_between(both[0].labels, both[1].labels, plan.grid.voxel))
    layout, measured = paired_layout(plan)

    def compare() -> Sides:
        apart = distance_between(both[0].labels, both[1].labels, plan.grid.voxel)
        if measured is None or len(measured) < FEWEST_TO_SCREEN:
            return Sides(0, apart)
        models = (_excitation(each, plan.optodes)[*layout.pairs] for each in both)
        return Sides(leaning(layout, measured, *models), apart)

    return cache.kept(digest_of(both, plan.optodes, layout.pairs, measured), compare, "scans")


def _excitation(anatomy: Anatomy, optodes: Optodes) -> Floats:
    """Return diffusion's, [source, detector]."""
    from mcfmt.fem.solve import Diffusion

    (_, volume, sources), (_, _, detectors) = anatomy.placed(optodes)
    equation = Diffusion(volume, region(volume, binning=max(volume.grid.shape)), _MESH)
    collected = equation.greens(sources, detectors, None).collected
    assert collected is not None
    return np.maximum(collected, 1e-30)
