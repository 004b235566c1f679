"""Digimouse (Dogdas, Stout, Chatziioannou and Leahy 2007), as MCX ships it."""

from pathlib import Path

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.atlas.organs import Atlas
from mcfmt.scene.grid import Grid
from mcfmt.tables import matlab

_SHAPE, _VOXEL = (190, 496, 104), 0.2
# Every other label is `body`: eyes, muscles, glands, pancreas and testes.
_LABELS = {
    "bone": [2],
    "lung": [21],
    "heart": [9],
    "liver": [18],
    "spleen": [16],
    "kidney": [19],
    "stomach": [15],
    "bladder": [13],
    "brain": [4, 5, 6, 7, 8, 10],
}


def read_digimouse(path: Path) -> Atlas:
    """The nose is at low y, the back at high z, and stomach and spleen, which lie on a mouse's
    left, at high x. So the file's axes are right-handed as they stand."""
    labels = matlab.read_array(path, "digimouse")
    if np.shape(labels) != _SHAPE:
        raise InputError(
            f"{path}: is not the Digimouse of MCX, which has {_SHAPE} voxels; "
            "delete the file to download it again"
        )
    table = np.ones(256, np.uint8)
    table[0] = 0
    for label, own in enumerate(_LABELS.values(), 2):
        table[own] = label
    return Atlas(table[labels.astype(np.uint8)], Grid(_SHAPE, _VOXEL), ("body", *_LABELS))
