"""Errors of the forward model that scale all rows alike, so that no residual shows them."""

from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.state import State


class ModelError(Effect):
    name = "model"
    in_scale = f"N(0, {priors.MODEL_ERROR:g}²)"

    def scale_error(self, state: State) -> float:
        return priors.MODEL_ERROR
