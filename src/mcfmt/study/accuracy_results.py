"""The figures and the table of the study of dynamic accuracy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcfmt.figures import studies
from mcfmt.figures.slices import Field
from mcfmt.figures.studies import Curve
from mcfmt.figures.style import count_label, save, scale_note
from mcfmt.store.runs import read_simulation
from mcfmt.study.accuracy import PARTS
from mcfmt.tables import write_table
from mcfmt.transport.results import Simulation

_COLUMNS = ("part", "photons", "hits", "reading", "stderr", "relative_error", "seconds", "device")


def _error(run: Simulation) -> float:
    return float(run.sensed_stderr[0] / run.sensed[0]) if run.sensed[0] else np.nan


def _weights_only_error(run: Simulation) -> float:
    """The paper's estimate, which takes the number detected as fixed: Σw²/(Σw)² − 1/hits."""
    if run.sensed_hits[0] < 2:
        return np.nan
    squares = (_error(run) ** 2 * (run.photons - 1) + 1) / run.photons
    return float(np.sqrt(max(squares - 1 / run.sensed_hits[0], 0)))


def _label(run: Simulation) -> str:
    hits = run.sensed_hits[0]
    error = f"error {100 * _error(run):.2g}% from {hits:,} hits" if hits > 1 else "sensor unreached"
    return f"{count_label(run.photons)} photons\n{error}"


def _mean_over_batches(x: Any, values: Any) -> Curve:
    known = np.ma.masked_invalid(values)
    spread = known.std(axis=0, ddof=1) / np.sqrt(known.count(axis=0))
    return Curve(x, known.mean(axis=0).filled(np.nan), np.ma.filled(spread, np.nan))


def _probe(batches: Sequence[Sequence[Simulation]], title: str) -> Any:
    photons = [run.photons for run in batches[0]]
    readings = np.ma.masked_invalid([[run.sensed[0] for run in batch] for batch in batches])
    spread = np.ma.filled(readings.std(axis=0, ddof=1) / readings.mean(axis=0), np.nan)
    errors = {
        "running estimate, all histories": _mean_over_batches(
            photons, [[_error(run) for run in batch] for batch in batches]
        ),
        f"spread of {len(batches)} batches": Curve(
            photons, spread, spread / np.sqrt(2 * len(batches) - 2)
        ),
        "as published: detected weights only": _mean_over_batches(
            photons, [[_weights_only_error(run) for run in batch] for batch in batches]
        ),
    }
    detected = [
        batch[-1].detected.reshape(len(batch[-1].detected), -1).sum(axis=1) for batch in batches
    ]
    signals = _mean_over_batches(np.arange(len(detected[0])) + 1, detected)
    return studies.probe(signals, errors, title=title)


def _dose_map(run: Simulation) -> Field:
    total = run.fluence.reshape(*run.grid.shape, -1).sum(axis=-1)
    return Field.on(run.grid, np.where(run.tissue > 0, total, np.nan))


def draw(inputs: Any, keys: Mapping[str, Any], outputs: Any) -> None:
    runs = {}
    for part in PARTS:
        found = [read_simulation(path)[0] for path in inputs[part]]
        steps = len(found) // keys["batches"][part]
        runs[part] = [found[first : first + steps] for first in range(0, len(found), steps)]
    rows = [
        (
            part,
            run.photons,
            run.sensed_hits[0],
            run.sensed[0],
            run.sensed_stderr[0],
            _error(run),
            run.transport_seconds,
            run.device,
        )
        for part in PARTS
        for run in runs[part][0]
    ]
    write_table(outputs.table[0], _COLUMNS, [dict(zip(_COLUMNS, row, strict=True)) for row in rows])

    def title(subject: str) -> str:
        return f"{keys['name']}: {subject}\n{scale_note(keys['paper_counts'])}"

    save(_probe(runs["probe"], title("a fibre probe, and the error of its sensor")), outputs.probe)
    maps = {_label(run): _dose_map(run) for run in runs["dose"][0]}
    places = np.array(keys["source"]), np.array(keys["sensor"])
    save(studies.dose(maps, *places, title=title("light dose in the head")), outputs.dose)
    gates, detector = runs["reflectance"][0][0].gates, keys["detector"]
    assert gates is not None
    curves = {
        _label(run): Curve(
            gates.centres, run.detected[detector], run.detected_stderr[detector]
        ).scaled(1 / gates.width)
        for run in runs["reflectance"][0]
    }
    time = gates.centres[keys["gate"]]
    save(
        studies.reflectance(curves, time, title=title("time-resolved reflectance")),
        outputs.reflectance,
    )
