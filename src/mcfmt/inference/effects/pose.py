"""The baseline's own glow lay a little elsewhere, so that taking it off leaves some of its light.

That is the change in the light of the baseline's dye, roughly reconstructed, under a smooth
displacement. Each fit is linear about the displacement that the last one found.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import State
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats

_LINEAR, _REST = "pose", "pose beyond the linear"
_ITERATIONS, _WAVES = 100, 32
# Near the optodes, fine detail in the image is the noise's, and would swamp its gradient.
_BLUR, _SHALLOW = 2.0, 3.5  # mm: the image is this smooth, to about this depth


class Pose(Effect):
    """One width serves for displacement and level, so both vanish where the pose is the same."""

    name = "baseline's pose"
    in_data = "G A (baseline's dye, smoothly displaced and scaled − baseline's dye)"
    adds_light = True

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.data.baseline is not None and bool(scan.data.baseline.any())

    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        self._waves = np.array([*_waves(scan.forward.grid)])
        self._dye: Floats = np.zeros(0)

    def terms(self, state: State) -> dict[str, Term]:
        forward, light, voxel = state.forward, self.scan.data.baseline, state.forward.grid.voxel
        assert light is not None
        if not self._dye.size:
            self._dye = _image(forward, light, ~state.noise.excluded)
        weights: Floats = np.zeros(4 * len(self._waves))
        if state.is_fitted:
            weights = state.linear.coefficients[_LINEAR]
        steps = np.tensordot(weights.reshape(4, -1)[:3], self._waves, 1) / voxel
        places = np.indices(self._dye.shape) + steps
        moved = ndimage.map_coordinates(self._dye, places, order=1, mode="nearest")
        slopes = [ndimage.correlate1d(moved, [-0.5, 0, 0.5], k) / voxel for k in range(3)]
        changes = [*slopes, priors.POSE_LEVEL * moved]
        columns = np.transpose([forward @ (w * c).ravel() for c in changes for w in self._waves])
        shifts = slice(3 * len(self._waves))
        rest = forward @ (moved - self._dye).ravel() - columns[:, shifts] @ weights[shifts]
        return {
            _LINEAR: Term(columns, priors.POSE, least=0),
            _REST: Term(rest[:, None], priors.POSE_REST, mean=np.ones(1)),
        }


def _image(forward: ForwardModel, light: Floats, sound: np.ndarray) -> Floats:
    """By Richardson and Lucy's steps with Nesterov's momentum. Bright and dim rows count alike."""
    weights = sound / (light + np.quantile(light[light > 0], 0.2))
    seen, voxel = forward.rmatvec(weights).reshape(forward.grid.shape), forward.grid.voxel
    depth = ndimage.distance_transform_edt(np.pad(seen > 0, 1), voxel)[1:-1, 1:-1, 1:-1]
    shallow = np.exp(-((depth / _SHALLOW) ** 2))

    def spread(values: Floats) -> Floats:
        return ndimage.gaussian_filter(values, _BLUR / voxel)

    def blurred(values: Floats) -> Floats:
        return (1 - shallow) * values + shallow * spread(values)

    def back(rows: Floats) -> Floats:
        values = forward.rmatvec(weights * rows).reshape(seen.shape)
        return (1 - shallow) * values + spread(shallow * values)

    total = back(np.ones(len(light)))
    image = ahead = np.ones(seen.shape)
    for step in range(_ITERATIONS):
        predicted = forward @ blurred(ahead).ravel()
        ratios = np.divide(light, predicted, out=np.zeros(len(light)), where=predicted > 0)
        factors = back(ratios) / np.where(total > 0, total, 1)
        before, image = image, np.maximum(ahead * factors, 1e-30 * ahead.max())
        ahead = image * np.clip(image / before, 0.5, 2) ** (step / (step + 3))
    # The skin is no edge of the dye: it is where the optodes find it in either scan.
    nearest = ndimage.distance_transform_edt(seen <= 0, return_distances=False, return_indices=True)
    return blurred(image)[tuple(nearest)]


def _waves(grid: Grid) -> Iterator[Floats]:
    """The longest cosines. With unit weights of random sign, they sum to a smooth unit field."""
    orders = np.argwhere(np.ones(np.minimum(grid.shape, _WAVES)))
    numbers = np.pi * orders / (np.array(grid.shape) * grid.voxel)
    numbers = numbers[np.argsort(np.sum(numbers**2, axis=1), kind="stable")[:_WAVES]]
    powers = np.exp(-np.sum(numbers**2, axis=1) * priors.POSE_LENGTH**2 / 4)
    x, y, z = (axis - low for axis, low in zip(grid.centres(), grid.origin, strict=True))
    for (u, v, w), power in zip(numbers, powers / powers.sum(), strict=True):
        wave = np.cos(u * x) * np.cos(v * y) * np.cos(w * z)
        yield wave * np.sqrt(power / np.mean(wave**2))
