"""Segmentations as 3D Slicer saves them."""

import gzip

import numpy as np

TURN = np.diag([-1, -1, 1, 1])  # between RAS and LPS


def save_segments(path, layers, affine, *segments):
    """As Slicer does: in LPS, with any layers first. `affine` is in RAS."""
    *axes, origin = (f"({','.join(map(str, column))})" for column in (TURN @ affine)[:3].T)
    values, listed = np.array(layers if layers[1:] else layers[0], np.uint8), bool(layers[1:])
    lines = [
        f"NRRD0004\ntype: unsigned char\ndimension: {values.ndim}",
        f"space: left-posterior-superior\nsizes: {' '.join(map(str, values.shape))}",
        f"space directions: {'none ' * listed}{' '.join(axes)}",
        f"kinds: {'list ' * listed}domain domain domain\nencoding: gzip\nspace origin: {origin}",
        *(
            f"Segment{k}_{key}:={fact}"
            for k, segment in enumerate(segments)
            for key, fact in zip(("Name", "Layer", "LabelValue"), segment, strict=True)
        ),
    ]
    path.write_bytes("\n".join([*lines, "\n"]).encode() + gzip.compress(values.tobytes("F")))
    return path
