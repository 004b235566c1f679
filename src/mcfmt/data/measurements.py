"""Measured or simulated fluorescence: a table with a row for each measurement."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcfmt.data.clipping import ceiling
from mcfmt.data.rows import Condition, Pair, Row, name_pairs
from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

_FEWEST_COPIED = 3  # values; so few may agree by chance


@dataclass(frozen=True, init=False, eq=False)
class Measurements:
    """One fluorescence value for each (source name, detector name).

    `excitation`, if measured, is the same pair's light at the source's wavelength, for the Born
    ratio. `sigma`, if known, is each value's standard deviation; the fit is then weighted by it.
    `calibrated` says that values are detected over incident power or, for the Born ratio, on the
    excitation's scale, so that the yield comes out in 1/mm. Otherwise it is in arbitrary units.
    `left_out` lists the pairs of a file that were not usable, each with the reason. `baseline` is
    the light that has been taken off each value, whose noise the value still has.

    A pair may recur at another `time` (a gate's middle, ns), `frequency` (MHz) or `band` (a
    name), each given for every row. With a frequency, values and excitation may be complex.

    `luminescent` light has no source. A pair is then (band, detector), with the band in nm or
    "open", and `calibrated` says that values are the photons/s that a detector collects.
    """

    pairs: tuple[Pair, ...]
    values: Floats
    excitation: Floats | None
    sigma: Floats | None
    calibrated: bool
    simulated: bool
    left_out: tuple[tuple[Pair, str], ...]
    time: Floats | None
    frequency: Floats | None
    band: np.ndarray | None
    baseline: Floats | None
    luminescent: bool

    def __init__(
        self,
        pairs: Iterable[tuple[object, object]],
        values: ArrayLike,
        *,
        excitation: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        calibrated: bool = False,
        simulated: bool = False,
        left_out: Iterable[tuple[Pair, str]] = (),
        time: ArrayLike | None = None,
        frequency: ArrayLike | None = None,
        band: ArrayLike | None = None,
        baseline: ArrayLike | None = None,
        luminescent: bool = False,
    ) -> None:
        named = name_pairs(pairs)
        optional = {
            "excitation": excitation,
            "sigma": sigma,
            "time": time,
            "frequency": frequency,
            "band": band,
            "baseline": baseline,
        }
        modulated = frequency is not None
        vars(self).update(
            {
                name: None if given is None else _column(name, given, named, modulated)
                for name, given in optional.items()
            },
            pairs=named,
            values=_column("values", values, named, modulated),
            calibrated=calibrated,
            simulated=simulated,
            luminescent=luminescent,
            left_out=tuple(left_out),
        )
        if repeated := [row for row, count in Counter(self._rows).items() if count > 1]:
            raise InputError(f"{repeated[0]} appears twice; keep one, or their mean")

    @property
    def _rows(self) -> list[Row]:
        axes = [getattr(self, name) for name in Condition._fields]
        if all(axis is None for axis in axes):
            return [Row(*pair) for pair in self.pairs]
        columns = ([None] * len(self.pairs) if axis is None else axis.tolist() for axis in axes)
        conditions = map(Condition, *columns)
        return [Row(s, d, at) for (s, d), at in zip(self.pairs, conditions, strict=True)]

    def _with(self, **changes: Any) -> "Measurements":
        return Measurements(**vars(self) | changes)


def without(data: Measurements, wild: NDArray[np.bool_]) -> Measurements:
    """The data with their `wild` rows moved to `left_out`."""
    arrays = {k: v[~wild] for k, v in vars(data).items() if isinstance(v, np.ndarray)}
    return data._with(
        pairs=[data.pairs[k] for k in np.flatnonzero(~wild)],
        left_out=[*data.left_out, *((data.pairs[k], "wild") for k in np.flatnonzero(wild))],
        **arrays,
    )


_FEW_LEFT_OUT = 0.02
BESIDE = "beside the body"  # a raster may well reach beyond the animal


def warn_of_left_out(data: Measurements, subject: object) -> None:
    """A sound scan lacks some pairs, and has a few that are saturated or dark."""
    for index, role in enumerate(("sources", "detectors")):
        beside = {pair[index] for pair, reason in data.left_out if reason == BESIDE}
        if names := sorted(beside - {pair[index] for pair in data.pairs}):
            logger.info("%s: the %s %s lie %s", subject, role, ", ".join(names), BESIDE)
    if reasons := Counter(reason for _, reason in data.left_out if reason != BESIDE):
        counts = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
        missing = [pair for pair, reason in data.left_out if reason == "missing"]
        lacks_optodes = any({p[k] for p in missing} - {p[k] for p in data.pairs} for k in (0, 1))
        if lacks_optodes or reasons.total() - len(missing) > _FEW_LEFT_OUT * len(data.pairs):
            logger.warning("%s: pairs left out: %s", subject, counts)
        else:
            logger.info("%s: pairs that are not used: %s", subject, counts)


def _column(name: str, given: ArrayLike, pairs: Sequence[Pair], modulated: bool) -> Floats:
    has_phase = np.iscomplexobj(given)
    if has_phase and not (modulated and name in ("values", "excitation")):
        raise InputError(f"{name} is complex; give real numbers, or the light's frequency")
    numbers = np.array(given, dtype=str if name == "band" else complex if has_phase else float)
    if not pairs or numbers.shape != (len(pairs),):
        raise InputError(f"there are {len(pairs)} pairs and {numbers.size} {name}; give one each")
    if name == "band":
        return numbers
    if not (finite := np.isfinite(numbers)).all():
        pair = pairs[int(finite.argmin())]
        raise InputError(f"{name}: that of pair {pair} is not finite; leave that pair out")
    sizes = np.abs(numbers) if has_phase else numbers
    if name in ("excitation", "sigma") and sizes.min() <= 0:
        pair = pairs[int(sizes.argmin())]
        raise InputError(f"{name}: that of pair {pair} is not positive; leave that pair out")
    return numbers


@dataclass(frozen=True, eq=False)
class Channels:
    """What a file holds, sound or not. `faults` says why a pair is unusable, or is empty.

    Phases are lags in degrees. `in_degrees` says that the file stated their unit. `dark` and
    `factor`, each [row, colour], are still to be taken off the light and to multiply it. `per`
    names the settings that are then divided out. `fixed` has those that the file only states.
    """

    pairs: list[Pair]
    faults: list[str]
    fluorescence: Floats
    excitation: Floats | None = None
    sigma: Floats | None = None
    _: KW_ONLY
    time: Floats | None = None
    frequency: Floats | None = None
    band: np.ndarray | None = None
    phase: Floats | None = None
    excitation_phase: Floats | None = None
    in_degrees: bool = False
    dark: Floats | None = None
    factor: Floats | None = None
    per: frozenset[str] = frozenset()
    fixed: dict[str, str] = field(default_factory=dict)

    def light(self) -> dict[str, Floats]:
        both = {"fluorescence": self.fluorescence, "excitation": self.excitation}
        return {key: values for key, values in both.items() if values is not None}

    def rows(self, which: np.ndarray) -> "Channels":
        """By a mask, or by their numbers."""
        kept = np.arange(len(self.pairs))[which]
        arrays: Any = {k: v[kept] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        pairs, faults = [self.pairs[k] for k in kept], [self.faults[k] for k in kept]
        return replace(self, pairs=pairs, faults=faults, **arrays)

    def in_whole_pairs(self) -> "Channels":
        """A pair is unusable if it lacks a frequency or a band that others have."""
        if not (axes := [own.tolist() for own in (self.frequency, self.band) if own is not None]):
            return self
        rows = list(zip(self.pairs, self.faults, zip(*axes, strict=True), strict=True))
        wanted = len({condition for _, fault, condition in rows if not fault})
        counts = Counter(pair for pair, fault, _ in rows if not fault)
        spoilt = {pair: fault for pair, fault, _ in rows if fault}
        faults = [
            fault if counts[pair] >= wanted else spoilt.get(pair, "without a frequency or band")
            for pair, fault, _ in rows
        ]
        return replace(self, faults=faults)

    def marked(self, where: Iterable[Any], fault: str) -> "Channels":
        faults = [old or fault * bool(hit) for old, hit in zip(self.faults, where, strict=True)]
        return replace(self, faults=faults)

    def _clipped(self, sizes: Floats) -> np.ndarray:
        """True at a ceiling of the column, or of one optode whose dark or gain was corrected."""
        sound = np.where(np.array(self.faults) == "", sizes, np.nan)
        found = sizes >= ceiling(sound, lone=True)
        is_normalised = False
        for names in zip(*self.pairs, strict=True):
            _, index, counts = np.unique(names, return_inverse=True, return_counts=True)
            # Where each optode's values were divided by their largest, each has a single 1.
            is_normalised |= bool(np.all(np.bincount(index, sizes == 1) == 1))
            for rows in np.split(np.argsort(index), np.cumsum(counts)[:-1]):
                found[rows] |= sizes[rows] >= ceiling(sound[rows], among=len(counts))
        return found & (sizes != 1) if is_normalised else found

    def screened(self, saturation: float | None) -> "Channels":
        """Light is saturated from `saturation` on, and at any ceiling that its values show."""
        found = self
        for values in self.light().values():
            sizes = np.abs(values) if np.iscomplexobj(values) else values
            found = found.marked(
                self._clipped(sizes) | (sizes >= (saturation or np.inf)), "saturated"
            )
            found = found.marked(~np.isfinite(values), "not a number")
        if self.time is not None:  # a gate may well be dark
            return found
        if self.excitation is not None:
            dark = self.excitation == 0 if self.frequency is not None else self.excitation <= 0
            found = found.marked(dark, "without excitation")
        if self.sigma is not None:
            found = found.marked(~(np.isfinite(self.sigma) & (self.sigma > 0)), "without sigma")
        return found

    def measurements(self, **facts: Any) -> Measurements:
        if not (sound := [k for k, fault in enumerate(self.faults) if not fault]):
            raise InputError(f"no pair is usable: {dict(Counter(self.faults))}; check the data")
        own = self.rows(np.array(sound))
        if np.array_equal(own.fluorescence, own.light().get("excitation", ())) and (
            len(np.unique(own.fluorescence)) > _FEWEST_COPIED
        ):
            raise InputError("excitation: it is a copy of the fluorescence; give each its own")
        kept = set(own.pairs)
        lost = {p: f for p, f in zip(self.pairs, self.faults, strict=True) if p not in kept}
        return Measurements(
            own.pairs,
            own.fluorescence,
            **{key: getattr(own, key) for key in ("excitation", "sigma", *Condition._fields)},
            left_out=lost.items(),
            **facts,
        )


@dataclass(frozen=True, eq=False)
class ErrorDraws:
    """`values[draw, row]`: errors that a table of measurements might have."""

    values: Floats
