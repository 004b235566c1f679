"""Green's functions: all that the inverse problem knows about light transport."""

from dataclasses import dataclass
from typing import NamedTuple

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats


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

    def __post_init__(self) -> None:
        expected = (len(self.names), *self.grid.shape)
        if self.values.shape != expected or self.tissue.shape != self.grid.shape:
            raise InputError(
                f"values has shape {self.values.shape} and tissue {self.tissue.shape}; "
                f"the names and the grid call for {expected} and {self.grid.shape}"
            )


class Factors(NamedTuple):
    """The sources' functions and the detectors', whose products make the Jacobian."""

    excitation: Greens
    emission: Greens
