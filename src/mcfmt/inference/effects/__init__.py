"""Each file is one thing that is uncertain in a scan. `model.EFFECTS` lists them."""

import numpy as np

from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import ExcitationStep, OpticalFit, State
from mcfmt.scene.vectors import Floats


class Effect:
    """An effect overrides only what concerns it. Most need no more than `terms`.

    `name` is its cause in the posterior. `in_data`, `in_scale` and `in_excitation` are its addends
    in the printed equations. It either `adds_light` of its own, or scales the signal.
    """

    name: str
    in_data = in_scale = in_excitation = ""
    adds_light = False

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    @staticmethod
    def applies(scan: Scan) -> bool:
        return True

    def terms(self, state: State) -> dict[str, Term]:
        """Its columns in the fit of the data, with their priors."""
        return {}

    def scale_error(self, state: State) -> float:
        """The relative error that it gives all amounts alike."""
        return 0.0

    def region_errors(self, state: State) -> Floats:
        """[region, independent error]: those of the light from each region, its background too."""
        return np.zeros((len(state.regions), 0))

    def log_factors(self, state: State) -> Floats:
        """For each region, the log of a known factor on its dye that the forward model lacks."""
        return np.zeros(len(state.regions))

    def before_excitation(self, optical: OpticalFit) -> OpticalFit:
        """`optical`, with this effect's prior."""
        return optical

    def add_to_excitation(self, step: ExcitationStep) -> None:
        """Add its columns to the fit of the log excitation."""

    def after_excitation(self, optical: OpticalFit, fit: Fit) -> OpticalFit:
        """`optical`, with what that fit says of this effect."""
        return optical

    def next_body(self, state: State) -> OpticalFit | None:
        """The body in which the data should be fitted again, or None once it has settled."""
        return None
