"""Cover the measured pairs with small tables of sources by detectors, each one matrix product."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

# A cell of a matrix product costs about this much less than a pair that is fetched on its own.
MOST_CELLS_A_PAIR = 16


@dataclass(frozen=True)
class Block:
    """Pair `rows[k]` is cell `cells[k]` of the flattened table."""

    sources: Indices | slice
    detectors: Indices | slice
    shape: tuple[int, int]
    rows: Indices
    cells: Indices

    def table(self, values: np.ndarray) -> np.ndarray:
        flat = np.zeros(self.shape[0] * self.shape[1], np.result_type(values, float))
        np.add.at(flat, self.cells, values[self.rows])
        return flat.reshape(self.shape)


def _axis(numbers: Indices) -> tuple[Indices | slice, int, Indices]:
    """The optodes in use, their count, and each pair's place among them. A slice is no copy."""
    used, places = np.unique(numbers, return_inverse=True)
    if (span := int(used[-1] - used[0]) + 1) <= 2 * len(used):
        return slice(used[0], used[-1] + 1), span, numbers - used[0]
    return used, len(used), places


def blocks_of(sources: Indices, detectors: Indices) -> list[Block]:
    """From each pair's two optodes. A table that is too empty is halved between its sources."""
    found, waiting = [], [np.arange(len(sources))] if len(sources) else []
    while waiting:
        rows = waiting.pop()
        (down, height, row), (across, width, column) = _axis(sources[rows]), _axis(detectors[rows])
        if height * width <= MOST_CELLS_A_PAIR * len(rows):
            found.append(Block(down, across, (height, width), rows, row * width + column))
        else:
            waiting += [rows[row < height // 2], rows[row >= height // 2]]
    return found
