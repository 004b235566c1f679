"""What each case of a study must pass before any of them starts."""

from mcfmt.errors import InputError, concerning
from mcfmt.pipeline import greens
from mcfmt.progress import to_stderr
from mcfmt.study import presets, resources
from mcfmt.study.checks import calibrations, comparable
from mcfmt.study.checks.luminescence import check_luminescence
from mcfmt.study.checks.validation import validate
from mcfmt.study.loading.labels import reference_among
from mcfmt.study.plan import Plan

_MOST_NAMED = 10


def check(plan: Plan, *, local: bool = True, keep_going: bool = False) -> None:
    """Try every case, so that one attempt names all the bad files.

    A `local` study must fit this machine's memory. With `keep_going`, a bad case is left out.
    """
    _check_groups(plan)
    calibrations.check_series(plan.study)
    presets.check(plan.of(plan.cases[0]).study)
    for case in plan.cases:
        try:
            _check_case(plan, plan.of(case), local)
        except InputError as error:
            plan.failed[case] = str(error)
    plan.failed |= comparable.unlike_tables(plan) | comparable.shared_scans(plan)
    plan.failed |= comparable.other_units(plan) | calibrations.unlike_series(plan)
    if plan.failed and not (keep_going and plan.cases):
        raise InputError(_complaint(plan.failed, others=len(plan.cases)))


def _check_groups(plan: Plan) -> None:
    study, keys = plan.study, plan.study.groups
    reference_among(study.group_names, keys.reference)
    regions = list(dict.fromkeys(name for each in plan.each() for name in each.study.amounts))
    if keys.over and (keys.over not in regions or not study.has_ratios):
        raise InputError(f"groups.over: is {keys.over}; give one of several regions under amounts")
    first = plan.of(plan.cases[0]).study
    has_pmol = study.calibration or study.dyes or (first.is_calibrated and presets.yield_of(first))
    lacking = "a calibration, or a dye and calibrated measurements"
    if keys.quantity == "percent_id_per_g" and not (has_pmol and study.doses):
        raise InputError(f"groups.quantity: %ID/g needs {'dose_nmol' if has_pmol else lacking}")
    if study.doses and not has_pmol:
        to_stderr(f"There is a dose. For %ID/g, add {lacking}.")


def _check_case(whole: Plan, plan: Plan, local: bool) -> None:
    if plan.study.luminescence:
        check_luminescence(plan.study)
    if local:
        resources.require_memory(plan)
    validate(plan)
    comparable.check_scale(plan, whole.study)
    calibrations.check_saved(plan)
    if plan.study.reuse:
        with concerning("reuse"):
            greens.check_reused(plan)


def _complaint(failed: dict[str, str], others: int) -> str:
    if not others and len(set(failed.values())) == 1:
        return next(iter(failed.values()))
    lines = [f"case {case}: {why}" for case, why in failed.items()]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED} more"]
    if others:
        lines.append(f"With --keep-going, the other {f'{others} run' if others > 1 else 'runs'}.")
    return "\n".join(lines)
