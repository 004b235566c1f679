"""The cases that the rows of a cohort's table stand for."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError, concerning
from mcfmt.io.formats import surfaces
from mcfmt.io.formats.cohort import FIDUCIALS, FILES, read_cohort
from mcfmt.io.formats.volumes import is_kind
from mcfmt.study.loading.folders import cameras_in, is_portable
from mcfmt.study.loading.instruments import cameras_like, has_layout
from mcfmt.study.loading.labels import label_key
from mcfmt.study.loading.yaml_files import merged, read_yaml
from mcfmt.study.schema.amounts import lacks_place
from mcfmt.study.schema.anatomy import GEOMETRIES
from mcfmt.study.schema.base import keys_in
from mcfmt.study.schema.cases import LABELS, MOST_CASES
from mcfmt.study.schema.data import ORIGINS, SETTINGS

Keys = dict[str, Any]

_BODY = {"file", "mesh", "polygon"}  # the keys that name one
_UNSAVED = {"factor", "concentrations"}


def with_rows(study: Keys, given: Keys, data_dir: Path) -> Keys:
    """Each row as a case. What `given`, the study's `cases`, says of it takes precedence."""
    path, is_series = data_dir / study["cohort"], bool(study.get("dilution"))
    rows = read_cohort(path, MOST_CASES, is_series=is_series)
    for name in given.keys() - rows.keys():
        _check_further(name, given[name], rows)
    settings = _settings_that_count(rows, study)
    cases = {}
    for name, row in rows.items():
        with concerning(f"{path}: {name}"):
            _check_empty_cells(row, keys_in(given, name), rows, study)
            own = _with_masks(given.get(name, {}), row.get("masks", {}), study)
            cases[name] = _case(row, own, study, settings, data_dir)
    return cases | {name: case for name, case in given.items() if name not in cases}


def _names_a_scan(case: Any) -> bool:
    return bool({*ORIGINS} & keys_in(case, "measurements").keys())


def _check_further(name: str, case: Any, rows: Mapping[str, Keys]) -> None:
    """Refuse a case that is not in the table, unless it has a scan and a distinct name."""
    bare = {re.sub(r"[\W_]", "", label_key(row)): row for row in rows}
    twin = bare.get(re.sub(r"[\W_]", "", label_key(str(name))))
    if twin or not _names_a_scan(case):
        close = [twin] if twin else difflib.get_close_matches(str(name), rows, n=1)
        cure = f"did you mean {close[0]}?" if close else "add its row"
        raise InputError(f"the table has no case {name}, which is under cases; {cure}")


def _check_empty_cells(row: Keys, own: Keys, rows: Mapping[str, Keys], study: Keys) -> None:
    """Refuse an empty cell that would give the case another animal's file."""
    shared = keys_in(study, "measurements")
    is_listed = {key: any(key in other for other in rows.values()) for key in FILES}
    is_simulated = "simulated" in shared and not is_listed["measurements"]
    if not ("measurements" in row or _names_a_scan(own) or is_simulated):
        scan = "folder of frames" if shared.keys() & {"cameras", "living_image"} else "file"
        raise InputError(f"measurements is empty; name its {scan}, or remove a missed scan's row")
    body = keys_in(own, "anatomy")
    has_body = "anatomy" in row or any(keys_in(body, kind).keys() & _BODY for kind in GEOMETRIES)
    if is_listed["anatomy"] and not has_body:
        raise InputError("anatomy is empty, and other cases have their own; name its file")
    for role in ("sources", "detectors"):
        is_shared = study.get(role) and has_layout(study[role])
        if is_listed[role] and not (role in row or role in own or is_shared):
            raise InputError(f"{role} is empty, and the study has no places; name its file")
    has_baseline = "baseline" in row or "baseline" in keys_in(own, "measurements")
    if shared.get("baseline") and not has_baseline:
        animals = {label_key(other.get("animal", "")) for other in rows.values()}
        days = {other.get("day") for other in rows.values()}
        is_one_animal = len(animals) == 1 and (animals != {""} or len(days) == len(rows))
        if is_listed["baseline"] or not is_one_animal:
            raise InputError(
                "baseline is empty, and the study's may be another animal's; name each case's in "
                "the column baseline, and remove measurements.baseline"
            )


def _with_masks(case: Any, cells: Mapping[str, str], study: Keys) -> Any:
    """The case with its row's masks. An empty cell leaves it the study's shape, or no region."""
    if not cells or not isinstance(case, dict):
        return case
    shared, own = keys_in(study, "amounts"), keys_in(case, "amounts")
    regions: Keys = {}
    for title, file in cells.items():
        for name in _regions_of(title, shared, cells):
            place, typed = keys_in(shared, name), keys_in(own, name)
            if name in own and not lacks_place(own[name]):
                continue
            if not file and "file" in place:
                raise InputError(
                    f"its mask of {name} is empty, and the study's may be another animal's; name "
                    f"its file, or remove amounts.{name}.file"
                )
            if file or lacks_place(place):
                regions[name] = {"file": file} | typed if file else None
    return case | {"amounts": own | regions}


def _regions_of(title: str, shared: Keys, titles: Iterable[str]) -> list[str]:
    """A column without a region in its title serves those of the study that are masks."""
    if title:
        return [name for name in shared if label_key(str(name)) == label_key(title)] or [title]
    named = {label_key(other) for other in titles}
    free = [name for name in shared if label_key(str(name)) not in named]
    masks = [k for k in free if lacks_place(shared[k]) or "file" in keys_in(shared, k)]
    if free and not masks:
        raise InputError(
            f"the column mask names no region; head it as in '{free[0]} mask', or as a new region's"
        )
    return masks or ["mask"]


def _shares_a_scale(study: Keys) -> bool:
    is_saved = study.get("calibration") and not keys_in(study, "calibration").keys() & _UNSAVED
    return bool(is_saved or study.get("dilution"))


def _settings_that_count(rows: Mapping[str, Keys], study: Keys) -> dict[str, bool]:
    """The exposures and power to divide out, each with whether it varies between rows.

    One that all rows share changes no amount, unless it sets the scale between calibrated channels,
    or a calibration carries the scale from one study to another.
    """
    varies = {key: len({row.get(key) for row in rows.values()}) > 1 for key in SETTINGS}
    first, exposures = next(iter(rows.values())), ("exposure", "excitation_exposure")
    if _shares_a_scale(study) and not keys_in(study, "measurements").get("calibrated"):
        return {key: varies[key] for key in SETTINGS if key in first}
    counted = ["power"] * varies["power"]
    unequal = len({first[key] for key in exposures if key in first}) > 1
    if any(map(varies.get, exposures)) or (
        unequal and keys_in(study, "measurements").get("calibrated")
    ):
        counted += [key for key in exposures if key in first]
    return {key: varies[key] for key in counted}


def _kind_of_anatomy(name: str, own: Any, study: Keys) -> str:
    """Return the key that the case or the study has. Without labels, an image is a CT."""
    stated = (k for keys in (own, study) for k in GEOMETRIES if k in keys_in(keys, "anatomy"))
    if is_kind(name, surfaces.ENDINGS):
        return "skin"
    return next(stated, "volume" if study.get("tissue_table") else "ct")


def _cameras_from(path: Path) -> Any:
    """Return the keys in a YAML or JSON file: of one camera, or a list under `cameras`."""
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError(f"cameras: is {path.name}; name a YAML file with keys such as centre")
    keys = read_yaml(path)
    return keys.get("cameras", keys)


def _case(row: Keys, own: Any, study: Keys, settings: Mapping[str, bool], data_dir: Path) -> Any:
    case = {name: row[name] for name in (*LABELS, "dose_nmol", "concentration") if name in row}
    cameras = keys_in(study, "measurements").get("cameras")
    case |= {role: row[role] for role in ("sources", "detectors") if role in row}
    # A case's own cameras give another pose, and may name their frames as the study's do.
    if (
        is_portable(posed := keys_in(own, "measurements").get("cameras"), cameras)
        and "measurements" in row
    ):
        cameras = posed
        own = own | {
            "measurements": {k: v for k, v in own["measurements"].items() if k != "cameras"}
        }
    changes = [_cameras_from(data_dir / row["cameras"])] if "cameras" in row else []
    if isinstance(own, dict) and own.get("cameras") is not None:
        changes.append(own["cameras"])
        own = {key: value for key, value in own.items() if key != "cameras"}
    for keys in changes:
        cameras = cameras_like(keys, cameras)
        case["measurements"] = {"cameras": cameras}

    def scan(name: str, keys: list[str]) -> Keys:
        found = {key: row[key] for key in keys}
        if "living_image" in keys_in(study, "measurements"):
            mouse = {"mouse": row["position"]} if "position" in row else {}
            return found | {"living_image": {"folder": name} | mouse}
        if not isinstance(cameras, list):
            return found | {"file": name}
        return found | {"cameras": cameras_in(name, cameras, data_dir)}

    if name := row.get("measurements"):
        case["measurements"] = scan(name, list(settings))
    elif settings:
        case.setdefault("measurements", {}).update({key: row[key] for key in settings})
    if name := row.get("baseline"):
        shared = [key for key, varies in settings.items() if not varies]
        case.setdefault("measurements", {})["baseline"] = scan(name, shared)
    if "instrument" in row and _shares_a_scale(study):
        case.setdefault("measurements", {})["instrument"] = row["instrument"]
    if marks := {frame: row[key] for key, frame in FIDUCIALS.items() if key in row}:
        case.setdefault("measurements", {})["fiducials"] = marks
    if name := row.get("anatomy"):
        kind = _kind_of_anatomy(name, own, study)
        case["anatomy"] = {kind: {"mesh" if kind == "nirfast" else "file": name}}
    return merged(case, own)
