"""What can be found wrong with a study's timing, dyes and bands before a photon runs."""

import itertools

from mcfmt.data.signature import require_distinct, require_factors
from mcfmt.errors import InputError, concerning
from mcfmt.study.plan import Plan
from mcfmt.study.schema.study import Study


def check_dyes(plan: Plan, case: str) -> None:
    study = plan.study
    _check_keys(study)
    if study.dyes:
        _check_signatures(study)
        signatures = {name: dye.stated() for name, dye in study.dyes.items()}
        frequencies = plan.scan_frequencies
        with concerning("dyes"):
            require_distinct(signatures, study.band_names or [""], frequencies)
    if study.is_timed and plan.frequencies != (first := plan.traced_case).frequencies:
        raise InputError(
            f"measurements: its frequencies or gates are not those of {first.cases[0]}; state "
            "each one's own frequency or period"
        )
    if study.bands and not study.luminescence:
        _check_bands(plan, case)
    if study.measurements.simulated:
        _check_rehearsal(plan, case)


def _check_keys(study: Study) -> None:
    if not study.is_timed and (keys := study.measurements.given("period", "frequency", "irf")):
        raise InputError(
            f"measurements.{keys[0]}: has no effect without lifetimes; set lifetime under "
            "reconstruction, or remove it"
        )
    if not (study.is_timed or study.dyes):
        return
    what = "dyes" if study.dyes else "reconstruction.lifetime"
    unfit = {
        "region_fit": (study.region_fit, "give amounts in its place"),
        "mc2": (study.mc2 and study.is_timed, "remove it, since its files hold steady light"),
        "dye": (study.dye and study.dyes, "remove it"),
        "reconstruction.lifetime": (
            study.reconstruction.lifetime and study.dyes,
            "find the lifetimes first, and then give them under dyes",
        ),
        "calibration": (
            study.calibration and (study.dyes or study.has_reference),
            "remove it"
            if study.dyes
            else "run it as a study of its own, and name its calibration.json",
        ),
    }
    for key, (is_given, cure) in unfit.items():
        if is_given:
            raise InputError(f"{key}: it does not go with {what}; {cure}")


def _check_signatures(study: Study) -> None:
    for name, dye in (study.dyes or {}).items():
        if study.is_timed and not dye.lifetime:
            raise InputError(f"dyes.{name}.lifetime: other dyes have one; add it, in ns")
        if lacking := [band for band in study.band_names if band not in (dye.spectrum or ())]:
            raise InputError(f"dyes.{name}.spectrum: it lacks the band {lacking[0]}; add it, or 0")


def _check_bands(plan: Plan, case: str) -> None:
    study = plan.study
    if unknown := [name for name in study.bands or () if name not in study.band_names]:
        raise InputError(f"bands.{unknown[0]}: no spectrum under dyes has this band; rename it")
    others = plan.band_tissues(case)
    if len(others) == len(study.band_names):
        raise InputError("bands: all differ from the study's optics; give the study those of one")
    for (band, tissues), side in itertools.product(others.items(), ("excitation", "emission")):
        for tissue, stated in zip(tissues, plan.anatomy(case).tissues, strict=True):
            with concerning(f"bands.{band}"):
                require_factors(tissue.name, getattr(tissue, side), getattr(stated, side))


def _check_rehearsal(plan: Plan, case: str) -> None:
    study, keys, at = plan.study, plan.study.measurements.simulated, "measurements.simulated"
    assert keys
    if keys.lifetimes and not study.reconstruction.lifetime:
        raise InputError(f"{at}.lifetimes: set lifetime under reconstruction, or remove them")
    if unknown := [name for name in keys.yields or () if name not in (study.dyes or ())]:
        raise InputError(f"{at}.yields: {unknown[0]} is not among the dyes; add it there")
    if study.dyes and keys.background:
        raise InputError(f"{at}.background: it is of no dye; give it under yields")
    if study.reconstruction.lifetime and not (study.dye and study.dye.lifetime):
        levels = keys.background
        for tissue in plan.anatomy(case).tissues:
            level = levels.get(tissue.name) if isinstance(levels, dict) else levels
            if (tissue.concentration or level) and tissue.name not in (keys.lifetimes or ()):
                raise InputError(f"{at}.lifetimes: {tissue.name} glows; give its lifetime in ns")
