"""Measured or simulated fluorescence, by pair of source and detector."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats

Pair = tuple[str, str]


def name_pairs(pairs: Iterable[tuple[object, object]]) -> tuple[Pair, ...]:
    return tuple((str(source), str(detector)) for source, detector in pairs)


@dataclass(frozen=True, init=False, eq=False)
class Measurements:
    """One fluorescence value for each (source name, detector name).

    `excitation`, if measured, is the same pair's light at the source's wavelength, for the Born
    ratio. `sigma`, if known, is each value's standard deviation; the fit is then weighted by it.
    `calibrated` says that values are detected over incident power or, for the Born ratio, on the
    excitation's scale, so that the yield comes out in 1/mm. Otherwise it is in arbitrary units.
    `left_out` lists the pairs of a file that were not usable, each with the reason.
    """

    pairs: tuple[Pair, ...]
    values: Floats
    excitation: Floats | None
    sigma: Floats | None
    calibrated: bool
    simulated: bool
    left_out: tuple[tuple[Pair, str], ...]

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
    ) -> None:
        named = name_pairs(pairs)
        if repeated := [pair for pair, count in Counter(named).items() if count > 1]:
            raise InputError(f"pair {repeated[0]} appears twice; keep one, or their mean")
        given = {
            "pairs": named,
            "values": _per_pair("values", values, named),
            "excitation": None
            if excitation is None
            else _per_pair("excitation", excitation, named),
            "sigma": None if sigma is None else _per_pair("sigma", sigma, named),
            "calibrated": calibrated,
            "simulated": simulated,
            "left_out": tuple(left_out),
        }
        for name, value in given.items():
            object.__setattr__(self, name, value)

    def _with(self, **changes: Any) -> "Measurements":
        return Measurements(**vars(self) | changes)


def _per_pair(name: str, given: ArrayLike, pairs: Sequence[Pair]) -> Floats:
    numbers = np.array(given, dtype=float)
    if not pairs or numbers.shape != (len(pairs),):
        raise InputError(f"there are {len(pairs)} pairs and {numbers.size} {name}; give one each")
    if not (finite := np.isfinite(numbers)).all():
        pair = pairs[int(finite.argmin())]
        raise InputError(f"{name}: that of pair {pair} is not finite; leave that pair out")
    if name != "values" and numbers.min() <= 0:
        pair = pairs[int(numbers.argmin())]
        raise InputError(f"{name}: that of pair {pair} is not positive; leave that pair out")
    return numbers


@dataclass(frozen=True, eq=False)
class Channels:
    """What a file holds, sound or not. `faults` says why a pair is unusable, or is empty."""

    pairs: list[Pair]
    faults: list[str]
    fluorescence: Floats
    excitation: Floats | None = None
    sigma: Floats | None = None

    def marked(self, where: Iterable[Any], fault: str) -> "Channels":
        faults = [old or fault * bool(hit) for old, hit in zip(self.faults, where, strict=True)]
        return replace(self, faults=faults)

    def screened(self, saturation: float | None) -> "Channels":
        found = self
        for values in (self.fluorescence, self.excitation):
            if values is not None:
                found = found.marked(values >= (saturation or np.inf), "saturated")
                found = found.marked(~np.isfinite(values), "not a number")
        if self.excitation is not None:
            found = found.marked(self.excitation <= 0, "without excitation")
        if self.sigma is not None:
            found = found.marked(~(np.isfinite(self.sigma) & (self.sigma > 0)), "without sigma")
        return found

    def measurements(self, **facts: Any) -> Measurements:
        if not (sound := [k for k, fault in enumerate(self.faults) if not fault]):
            raise InputError(f"no pair is usable: {dict(Counter(self.faults))}; check the data")
        kept = {self.pairs[k] for k in sound}
        return Measurements(
            [self.pairs[k] for k in sound],
            self.fluorescence[sound],
            excitation=None if self.excitation is None else self.excitation[sound],
            sigma=None if self.sigma is None else self.sigma[sound],
            left_out=[
                (p, f) for p, f in zip(self.pairs, self.faults, strict=True) if p not in kept
            ],
            **facts,
        )
