"""Values with their standard errors, along an axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcfmt.scene.vectors import Floats


@dataclass(frozen=True, eq=False)
class Curve:
    x: Any
    y: Floats
    stderr: Floats

    def over(self, other: "Curve") -> "Curve":
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.where(other.y > 0, self.y / other.y, np.nan)
            return Curve(self.x, ratio, np.hypot(self.stderr, ratio * other.stderr) / other.y)

    def scaled(self, factor: float) -> "Curve":
        return Curve(self.x, self.y * factor, self.stderr * factor)
