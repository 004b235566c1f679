"""Complete a study's cases, from its table and its own keys, before the schema sees them."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError, concerning
from mcfmt.study.loading.cohort_rows import Keys, with_rows
from mcfmt.study.loading.inherited import inheriting
from mcfmt.study.loading.instruments import cameras_like, groups_like, has_layout
from mcfmt.study.loading.labels import unify_labels
from mcfmt.study.loading.living_images import with_living_images
from mcfmt.study.loading.yaml_files import merged
from mcfmt.study.schema.amounts import OF_A_MASK, lacks_place
from mcfmt.study.schema.anatomy import GEOMETRIES
from mcfmt.study.schema.base import keys_in
from mcfmt.study.schema.cases import MOST_CASES
from mcfmt.study.schema.data import ORIGINS

# A case that gives one of these replaces the others of the study.
_ALTERNATIVES = {"anatomy": {*GEOMETRIES}, "measurements": {*ORIGINS}}
_ROLES = ("sources", "detectors")
_REHEARSAL = {"simulated", "cameras"}  # these go together


def completed(content: Mapping[str, Any], data_dir: Path) -> Keys:
    """Each case's `anatomy`, `measurements` and `amounts` made whole with the study's, and each
    baseline and reference with the keys of its scan.

    Keys of the wrong type are left for the schema to explain.
    """
    study = copy.deepcopy(dict(content))
    cases = study.get("cases", {})
    if isinstance(study.get("cohort"), str) and isinstance(cases, dict):
        with concerning("cohort"):
            cases = study["cases"] = with_rows(study, cases, data_dir)
    if "concentrations" in (reference := keys_in(study, "calibration")):
        with concerning("calibration"):
            study["calibration"] = inheriting(reference, keys_in(study, "measurements"))
    if cases and isinstance(cases, dict) and all(isinstance(c, dict) for c in cases.values()):
        _complete_cases(study)
    _complete_baseline(study)
    with_living_images(study, data_dir)
    return study


def anatomies(study: Mapping[str, Any]) -> Iterator[Any]:
    """The study's, and each case's."""
    yield study.get("anatomy")
    yield from (case.get("anatomy") for case in study.get("cases", {}).values())


def _complete_cases(study: Keys) -> None:
    """Where every case has its own, the study's may lack its file; the first case's stands in."""
    if len(study["cases"]) > MOST_CASES:
        raise InputError(f"cases: there are {len(study['cases']):,}; give at most {MOST_CASES:,}")
    # Cases may be aliases of one another.
    cases = study["cases"] = {
        name: _whole(study, name, own) for name, own in study["cases"].items()
    }
    folders: dict[str, str] = {}
    for name, case in cases.items():
        if (other := folders.setdefault(str(name).casefold(), name)) != name:
            raise InputError(f"cases: {other} and {name} differ only in letter case; rename one")
        with concerning(f"cases.{name}"):
            _complete_baseline(case)
    with concerning(f"cohort: {study['cohort']}" if study.get("cohort") else "cases"):
        unify_labels(cases)
    if shared := keys_in(study, "amounts"):
        study["amounts"] = {name: keys for name, keys in shared.items() if not lacks_place(keys)}
    for part in _ALTERNATIVES:
        if all(case.get(part) for case in cases.values()):
            study[part] = copy.deepcopy(next(iter(cases.values()))[part])
    for role in _ROLES:
        if all(case.get(role) for case in cases.values()) and not has_layout(study.get(role)):
            del study[role]


def _complete_baseline(owner: Keys) -> None:
    scan = keys_in(owner, "measurements")
    earlier = scan.get("baseline")
    if earlier and isinstance(earlier, str | dict):
        with concerning("measurements.baseline"):
            keys = {"file": earlier} if isinstance(earlier, str) else earlier
            scan["baseline"] = inheriting(keys, scan)


def _whole(study: Keys, name: str, case: Keys) -> Keys:
    found, body = dict(case), keys_in(case, "anatomy")
    if keys_in(study, "anatomy").get("corrected") and body.keys() & GEOMETRIES:
        raise InputError(
            "anatomy.corrected: it is of one body, and the cases have their own; move it to "
            "cases.NAME.anatomy"
        )
    with concerning(f"cases.{name}"):
        found |= {k: groups_like(case[k], study.get(k), k) for k in _ROLES if case.get(k)}
        if case.get("cameras") is not None:
            found["measurements"] = scan = dict(keys_in(case, "measurements"))
            cameras = scan.get("cameras") or keys_in(study, "measurements").get("cameras")
            scan["cameras"] = cameras_like(found.pop("cameras"), cameras)
    for part, alternatives in _ALTERNATIVES.items():
        if isinstance(own := found.get(part), dict) and isinstance(shared := study.get(part), dict):
            dropped = alternatives - own.keys() if alternatives & own.keys() else set()
            if shared.keys() >= _REHEARSAL >= alternatives & own.keys():
                dropped -= _REHEARSAL
            found[part] = merged({k: v for k, v in shared.items() if k not in dropped}, own)
    shared = keys_in(study, "amounts")
    own = case.get("amounts", {} if any(map(lacks_place, shared.values())) else None)
    if isinstance(own, dict):
        found["amounts"] = {
            name: _place(keys_in(shared, name), place)
            for name, place in (shared | own).items()
            if place is not None
        }
    return copy.deepcopy(found)


def _place(shared: Keys, own: Any) -> Any:
    """A case's mask has the keys of the study's that it does not give. A shape replaces all."""
    if not isinstance(own, dict) or not own.keys() <= {"file", *OF_A_MASK}:
        return own
    return {key: shared[key] for key in ("file", *OF_A_MASK) if key in shared} | own
