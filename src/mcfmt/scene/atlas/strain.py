"""How a map strains the tissue, whatever it turns: a mouse curls easily, but keeps its girth.

The basis's `slopes` are indexed [point, axis, function], and `weights` [map, function, axis].
"""

import numpy as np

from mcfmt.scene.vectors import Floats

# A change of size counts for less than one of shape: this share of it is let off.
_SIZE = 0.55
_LESS_SIZE = np.eye(3) - _SIZE / 3
# Below this stretch the logarithm goes on as a line, so that a fold can be undone.
_CRUSHED = 0.2


def _principal(slopes: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The axes in the body, the log of each stretch, its slope, and the axes in the atlas."""
    local = slopes @ weights[:, None]
    before, stretches, after = np.linalg.svd(local)
    hands = np.sign(np.linalg.det(local))
    folded = np.where(hands * hands.sum(axis=1, keepdims=True) < 0, -1, 1)
    stretches[..., -1] *= folded
    after[..., -1, :] *= folded[..., None]
    bounded = stretches.clip(_CRUSHED)
    return before, np.log(bounded) + stretches / bounded - 1, 1 / bounded, after


def log_stretches(slopes: Floats, weights: Floats) -> Floats:
    """Indexed [map, point, principal axis]."""
    return _principal(slopes, weights)[1]


def strains(slopes: Floats, weights: Floats) -> Floats:
    return log_stretches(slopes, weights) @ _LESS_SIZE


def linearised(slopes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The strains and the shears, which are 0, [map, row]; and their slopes, [map, row, weight]."""
    before, logs, rates, after = _principal(slopes, weights)
    along = np.swapaxes(before, -1, -2) @ slopes

    def pulled(ahead: int, aside: int) -> Floats:
        first, second = np.roll(along, ahead, axis=2), np.roll(after, aside, axis=2)
        return np.asarray((first[..., None] * second[..., None, :]).reshape(*logs.shape, -1))

    shears = (pulled(0, 1) + pulled(1, 0)) / np.sqrt(2)
    rows = np.concatenate([_LESS_SIZE @ (rates[..., None] * pulled(0, 0)), shears], axis=2)
    values = np.concatenate([logs @ _LESS_SIZE, np.zeros_like(logs)], axis=2)
    return values.reshape(len(weights), -1), rows.reshape(len(weights), -1, weights[0].size)
