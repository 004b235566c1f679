"""The optodes of one role, in the groups that share a gain and a shift."""

import numpy as np
from scipy import sparse

from mcfmt.inference.dye.cells import Indices, clustered
from mcfmt.scene.vectors import Floats

# Beyond so many of a role, as with a camera's bins, neighbours share their gain and shift.
_MOST_GROUPS = 150


class Role:
    """The sources or the detectors. `of_row` is each row's optode, and `groups` each optode's."""

    def __init__(self, name: str, positions: Floats, of_row: Indices) -> None:
        self.name, self.positions, self.of_row = name, positions, of_row
        self.groups = np.arange(len(positions))
        self.is_grouped = len(positions) > _MOST_GROUPS
        if self.is_grouped:
            self.groups = clustered(positions, 0.5, _MOST_GROUPS)[0]

    def columns(self, values: Floats) -> sparse.csr_array:
        """For each row of `values` and each group, a column that is zero outside that group."""
        rows = np.arange(len(self.of_row))
        shape, places = (len(rows), self.groups.max() + 1), (rows, self.groups[self.of_row])
        return sparse.hstack([sparse.csr_array((v, places), shape) for v in values], "csr")
