"""An image beside what is known of its body: each target's yield and place, each tissue's mean."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcfmt.analysis.quantify import centroid, half_maximum_centroid, linear_fit
from mcfmt.data.table import Row
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate
from mcfmt.scene.shapes import Shape
from mcfmt.scene.vectors import Floats

WHOLE_REGION = "(region)"
PLACE = ("x_mm", "y_mm", "z_mm", "distance_mm")


def true_yield(anatomy: Anatomy, yield_per_concentration: float, grid: Grid) -> Floats:
    """The known dye's ∫ η μaf dV over each voxel of `grid`, in mm²."""
    return yield_per_concentration * integrate(anatomy.concentration(), anatomy.grid, grid)


@dataclass(frozen=True)
class Target:
    """It truly lies in `tissues`, and is sought `within` a shape or else everywhere."""

    tissues: tuple[str, ...]
    within: Shape | None


@dataclass(frozen=True)
class Scored:
    """An image, with what is known about its body."""

    case: str
    method: str
    result: Reconstruction
    anatomy: Anatomy
    targets: Mapping[str, Target]
    yield_per_concentration: float | None

    @cached_property
    def truth(self) -> Floats | None:
        if self.yield_per_concentration is None or self.anatomy.dye_bounds() is None:
            return None
        return true_yield(self.anatomy, self.yield_per_concentration, self.result.grid)

    def _identity(self) -> Row:
        data = "simulated" if self.result.simulated else "measured"
        return {"case": self.case, "method": self.method, "data": data}

    def _amounts(self, within: np.ndarray) -> Row:
        found = float((self.result.image * self.result.tissue)[within].sum())
        if self.truth is None or not self.result.calibrated:
            return {"yield": found}
        true = float(self.truth[within].sum())
        return {"yield": found, "true_yield": true, "ratio": found / true if true else np.nan}

    def within(self, target: Target | None) -> np.ndarray:
        in_body = self.result.tissue > 0
        if target is None or target.within is None:
            return in_body
        return in_body & target.within.contains(*self.result.grid.centres())

    def target_rows(self) -> Iterator[dict[str, Any]]:
        result = self.result
        for name, target in self.targets.items():
            within, mask = self.within(target), self.anatomy.mask(target.tissues)
            centre = half_maximum_centroid(result.grid, result.image, result.tissue, within)
            distance = np.linalg.norm(centre - centroid(self.anatomy.grid, mask))
            yield {
                **self._identity(),
                "target": name,
                **self._amounts(within),
                **dict(zip(PLACE, (*centre, distance), strict=True)),
                "concentration": self.anatomy.concentration()[mask].mean(),
            }

    def region_row(self) -> Row:
        return {**self._identity(), "target": WHOLE_REGION, **self._amounts(self.within(None))}

    def tissue_rows(self) -> Iterator[dict[str, Any]]:
        for tissue in self.anatomy.tissues:
            shares = integrate(
                self.anatomy.mask([tissue.name]), self.anatomy.grid, self.result.grid
            )
            volume = shares.sum()
            total = (self.result.image * shares).sum()
            yield {
                **self._identity(),
                "tissue": tissue.name,
                "volume_mm3": volume,
                "mean_yield": total / volume if volume else np.nan,
                "total_yield": total,
            }

    def fit_points(self) -> list[tuple[float, float]]:
        return [(row["yield"], row["concentration"]) for row in self.target_rows()]

    def fit_row(self) -> dict[str, Any]:
        yields, concentrations = np.reshape(self.fit_points(), (-1, 2)).T
        return {**self._identity(), **asdict(linear_fit(yields, concentrations))}
