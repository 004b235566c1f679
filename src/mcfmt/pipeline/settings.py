"""What rules take from a study, where that is more than one of its keys.

Each function takes the plan of the job's case, or of the whole study, and wildcards by name.
"""

from dataclasses import replace
from itertools import product
from math import hypot
from typing import Any

from mcfmt.analysis.checks import Check
from mcfmt.analysis.checks.geometry import check_geometry
from mcfmt.analysis.groups import Design
from mcfmt.analysis.scores import Target
from mcfmt.analysis.surface_flux import surface_flux
from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.scale import Scale
from mcfmt.data.uncertain import MOST_MOVE, MOST_SHIFT, Uncertain
from mcfmt.io.formats.calibration import read_scale
from mcfmt.io.formats.volumes import files_of_image
from mcfmt.io.store.optics import read_optics
from mcfmt.jobs.settings import InputFile
from mcfmt.pipeline import quantifying
from mcfmt.pipeline.drawing import Backdrop
from mcfmt.pipeline.imaging import Constraints, Posing
from mcfmt.pipeline.loading import Scoring
from mcfmt.pipeline.method import Method
from mcfmt.pipeline.rehearsing import Glow, glows_of
from mcfmt.scene.anatomy import ROLES, Optodes
from mcfmt.study import presets
from mcfmt.study.checks import placement
from mcfmt.study.checks.layout import lit_layout
from mcfmt.study.loading.labels import reference_among
from mcfmt.study.plan import Plan
from mcfmt.study.scans.living_images import LivingAlbum
from mcfmt.study.schema.anatomy import GEOMETRIES


def optodes_by_body(plan: Plan) -> dict[str, Optodes]:
    """Return each case's optodes; only the first's if all have one body."""
    cases = plan.cases if plan.study.is_cohort and plan.body_folders[1:] else plan.cases[:1]
    return {case: plan.of(case).optodes for case in cases}


def mc2_files(plan: Plan) -> dict[str, list[InputFile]]:
    return {role: list(map(InputFile, plan.mc2_files(plan.cases[0], role))) for role in ROLES}


def simulation(plan: Plan) -> dict[str, Any]:
    """Return the keywords of `simulate_waves` or, for one steady dye, of `simulate_scan`."""
    study, case = plan.study, plan.cases[0]
    simulated = study.measurements.simulated
    assert simulated
    keywords = {
        "instrument": simulated.instrument(),
        "excitation": study.uses_excitation,
        "seed": (study.seed, *case.encode()),
        "seen": plan.rehearsed_pairs if study.measurements.cameras else None,
    }
    if study.dyes or study.is_timed:
        return keywords | {
            "optodes": plan.optodes,
            "glows": list(true_dyes(plan).values()),
            "frequencies": plan.scan_frequencies,
            "bands": plan.band_tissues(case),
            "draw": study.draw,
        }
    return keywords | {
        "yield_per_concentration": study.dye.yield_per_concentration if study.dye else 0,
        "background": simulated.background,
    }


def true_dyes(plan: Plan) -> dict[str, Glow]:
    return glows_of(plan.study, plan.first_anatomy.tissues)


def uncertainty(plan: Plan) -> Uncertain:
    """Return the study's, with what this case's own body and scan leave in doubt."""
    found, typed = plan.study.uncertainty, plan.study.uncertain
    if not (typed and typed.given("organs")) and (sides := placement.sides_of(plan)):
        found = replace(found, organs=min(round(hypot(found.organs, sides.error), 2), MOST_MOVE))
    if not (typed and typed.given("pose")):
        found = replace(found, pose=min(plan.instrument.posing.error, MOST_SHIFT))
    return found


def fitting(plan: Plan, method: str) -> Method:
    study = plan.study
    return Method(
        ignored=() if method == "mc" else tuple(study.inclusions),
        born=plan.born,
        uncertain=uncertainty(plan),
        noise=study.least_noise,
        seed=study.seed,
        pooled=plan.pools,
        rehearsed=plan.is_simulated,
        luciferase=plan.emission,
        excitation=presets.settled(study.wavelengths, study.dye).excitation,
        traced=_traced_before(plan, method),
    )


def _traced_before(plan: Plan, method: str) -> TracedBody | None:
    if not plan.study.reuse:
        return None
    path = plan.optics_file(plan.study.reuse, method)
    return read_optics(path).traced if path.is_file() else None


def reference_fitting(plan: Plan, method: str) -> Method:
    """The reference's known dye lies in regions of its own."""
    return replace(fitting(plan, method), uncertain=plan.study.uncertainty_of(has_regions=True))


def stated_scale(plan: Plan) -> Scale | None:
    """Return the yield of 1 µmol/L, where the study's keys give it and no reference scan does."""
    study = plan.study
    absorption = quantifying.absorption_per_micromolar(study.dye)
    if keys := study.calibration:
        if keys.saved:
            scale = read_scale(plan.data_dir / keys.saved)
            return scale._replace(absorption=absorption or scale.absorption)
        return Scale(keys.factor, keys.factor_stderr, absorption) if keys.factor else None
    if study.is_calibrated and (known := presets.yield_of(study)):
        return Scale(known, None, absorption)
    return None


def has_concentration(plan: Plan) -> bool:
    """Whether a case's image is given in µmol/L too: where its amounts are in pmol."""
    return bool(plan.study.calibration or (plan.study.amounts and stated_scale(plan)))


def dilution(plan: Plan) -> quantifying.Dilution | None:
    study, (case,) = plan.study, plan.study.cases.values()
    if not (keys := study.dilution):
        return None
    absorption = quantifying.absorption_per_micromolar(study.dye)
    return quantifying.Dilution(keys.region, case.concentration or 0, keys.microlitres, absorption)


def posing(plan: Plan) -> Posing:
    keys = plan.study.reconstruction
    return Posing(plan.born, keys.penalty, keys.depth_weighting)


def constraints(plan: Plan) -> Constraints:
    keys = plan.study.reconstruction
    return Constraints(keys.nonnegative, keys.sparsity)


def scoring(plan: Plan, method: str) -> Scoring:
    targets = {
        name: Target(tuple(target.tissues), target.within.solid() if target.within else None)
        for name, target in plan.study.targets.items()
    }
    return Scoring(plan.cases[0], method, targets, presets.yield_of(plan.study))


def scorings(plan: Plan) -> list[Scoring]:
    """Return that of every image: by case, then by method."""
    return [scoring(*each) for each in product(plan.each(), plan.study.methods)]


def backdrop(plan: Plan) -> Backdrop:
    """Return the study's `backdrop`, or else its CT."""

    def file(name: str) -> InputFile:
        return InputFile(path := plan.data_dir / name, tuple(files_of_image(path)))

    name, ct, voxel = plan.study.backdrop, plan.study.anatomy.ct, plan.study.anatomy.voxel
    if name or not ct:
        return Backdrop(file(name) if name else None, plan.world)
    frame = ct.model_dump(include={"variable", "spacing", "origin", "transform"})
    frame["voxel"] = voxel and voxel / ct.scale
    return Backdrop(file(ct.file), plan.world, frame, ct.scale)


def has_drawn_body(plan: Plan) -> bool:
    """Whether a body or a region comes from a file, and so is not known until it is seen."""
    study = plan.study
    from_files = study.backdrop or study.anatomy.given(*GEOMETRIES)
    return bool(from_files) or any(place.file for place in study.amounts.values())


def has_overlay(plan: Plan) -> bool:
    """An anatomy of shapes with known dye is better seen beside its truth."""
    study = plan.study
    from_files = study.backdrop or study.anatomy.given(*GEOMETRIES)
    return bool(from_files or not plan.is_simulated)


def pose_checks(plan: Plan) -> dict[str, list[Check]]:
    """Return, for every case, the checks that its atlas, optodes and cameras are well placed."""
    return {case: placement.checks_of(plan.of(case)) for case in plan.cases}


def surface_fluxes(plan: Plan) -> dict[str, dict[str, dict[str, float | None]]]:
    """Return those of luminescence, and of Living Image's cases, by region and dye. A dye's is that
    in its brightest band."""

    def of(own: Plan) -> dict[str, dict[str, float | None]]:
        if not own.study.measurements.living_image:
            _, (_, body, detectors) = own.first_anatomy.placed(own.optodes)
            masks = {name: place.mask(own.first_anatomy) for name, place in own.amounts.items()}
            fluxes = surface_flux(own.scan("measurements"), body, detectors, masks)
            return {name: {"": flux} for name, flux in fluxes.items()}
        rig, anatomy, found = own.rig, own.first_anatomy, {}
        assert isinstance(rig.album, LivingAlbum)
        spectra = {name: dye.spectrum or {"": 1} for name, dye in (own.study.dyes or {}).items()}
        bands = {name: max(each, key=each.__getitem__) for name, each in spectra.items()}
        for name, place in own.amounts.items():
            region = rig.body._with(labels=rig.body.labels * place.mask(anatomy))
            found[name] = {
                dye: rig.album.surface_flux(rig.shots[0].pose, region, band)
                for dye, band in (bands or {"": ""}).items()
            }
        return found

    each = (x for x in plan.each() if x.study.measurements.living_image or x.study.luminescence)
    return {own.cases[0]: of(own) for own in each if own.study.amounts}


def design(plan: Plan) -> Design:
    """Return how the groups are compared."""
    study, keys = plan.study, plan.study.groups
    return Design(
        reference=reference_among(study.group_names, keys.reference),
        quantity="ratio" if keys.over else keys.quantity,
        effect=keys.effect,
        absent={case: study.cases[case].labels() for case in plan.failed},
    )


def reference_pose_checks(plan: Plan) -> dict[str, list[Check]]:
    keys = plan.study.calibration
    cases = plan.cases if plan.study.has_reference and keys and keys.file else []
    return {case: [check_geometry(*lit_layout(plan.of(case), "calibration"))] for case in cases}


def without_amounts(plan: Plan) -> list[Plan]:
    """Return the cases whose checks rest on their image."""
    return [each for each in plan.each() if not each.study.amounts]


def scorings_without_amounts(plan: Plan) -> list[Scoring]:
    return [scoring for each in without_amounts(plan) for scoring in scorings(each)]
