"""Green's functions: all that the inverse problem knows about light transport."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats


@dataclass(frozen=True, eq=False)
class Transfer:
    """Modulated over steady light, by frequency: for a `Greens`' values, and what is collected."""

    frequencies: tuple[float, ...]
    values: np.ndarray
    collected: np.ndarray | None = None


def over_steady(modulated: np.ndarray, steady: Floats) -> np.ndarray:
    """Zero where there is no light."""
    return np.divide(modulated, steady, out=np.zeros_like(modulated), where=steady > 1e-35)


@dataclass(frozen=True, eq=False, kw_only=True)
class Greens:
    """One function on `grid` for each named optode, as `values[optode, x, y, z]`.

    A source's function is its fluence in 1/mm² per unit of incident energy. A detector's is the
    fraction that it collects of the light from an isotropic point source in that voxel. Both are
    means over the `tissue` (mm³) in each voxel. `stderr`, if known, is shaped like `values`.

    `collected[source, detector]`, if known, is the fraction of each source's own light that each
    of `detectors` collects, which the Born ratio needs.
    """

    names: tuple[str, ...]
    values: Floats
    grid: Grid
    tissue: Floats
    stderr: Floats | None = None
    collected: Floats | None = None
    detectors: tuple[str, ...] = ()
    _noise: Floats | None = None  # one sample of each function's Monte Carlo error
    _transfer: Transfer | None = None
    _bands: tuple[str, ...] = ()  # for luminescence: that of each function, whose names then recur

    def __post_init__(self) -> None:
        expected = (len(self.names), *self.grid.shape)
        if self.values.shape != expected or self.tissue.shape != self.grid.shape:
            raise InputError(
                f"values has shape {self.values.shape} and tissue {self.tissue.shape}; "
                f"the names and the grid call for {expected} and {self.grid.shape}"
            )

    def _none(self) -> "Greens":
        """Those of no optodes, as of the sources of luminescence."""
        return Greens(names=(), values=self.values[:0], grid=self.grid, tissue=self.tissue)

    @property
    def frequencies(self) -> tuple[float, ...]:
        """In MHz: those that `at` knows, besides zero."""
        return self._transfer.frequencies if self._transfer else ()

    def at(self, frequency: float) -> "Greens":
        """The complex functions of light that is modulated at this frequency, in MHz."""
        if frequency == 0:
            return self
        near = np.flatnonzero(np.isclose(self.frequencies, frequency, rtol=1e-6, atol=0))
        if not (self._transfer and len(near)):
            raise InputError(
                f"the Green's functions lack {frequency:g} MHz; compute them with frequencies="
            )
        own, wave = self._transfer, near[0]
        collected = None if own.collected is None else self.collected * own.collected[wave]
        steady_only = dict.fromkeys(("stderr", "_noise", "_transfer"))
        values = self.values * own.values[wave]
        return replace(self, values=values, collected=collected, **steady_only)  # type: ignore[arg-type]


class Factors(NamedTuple):
    """The sources' functions and the detectors', whose products make the Jacobian."""

    excitation: Greens
    emission: Greens

    def at(self, frequency: float) -> "Factors":
        return Factors(self.excitation.at(frequency), self.emission.at(frequency))
