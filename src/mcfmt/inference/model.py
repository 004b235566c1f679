"""What a scan is taken to be: signal + effects + noise.

    y = G A x + Σ U c + e        x = Σ aₖ shapeₖ        c ~ N(0, sd²)        e ~ N(0, v)

y has a value for each row, and A is the forward model in the body as it is now estimated. G holds
the rows' gains. Region k holds the amount aₖ, in a lump of unknown shape (`dye/`). Each effect
brings columns U, whose coefficients c have the priors in `priors`. The variance v follows the law
in `noise`. Effects that change A are first fitted to the excitation, if that was measured.

An error that only scales a region's light cannot be fitted, and multiplies its amount instead.
`print(Model(scan))` writes out the equations that hold for one scan.
"""

from typing import TypeVar

from mcfmt.inference.effects import Effect
from mcfmt.inference.effects.background import Background
from mcfmt.inference.effects.blood import Blood
from mcfmt.inference.effects.gains import Gains
from mcfmt.inference.effects.leakage import Leakage
from mcfmt.inference.effects.model_error import ModelError
from mcfmt.inference.effects.near_field import NearField
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.effects.photons import Photons
from mcfmt.inference.effects.pose import Pose
from mcfmt.inference.effects.registration import Registration
from mcfmt.inference.effects.self_absorption import SelfAbsorption
from mcfmt.inference.effects.shifts import Shifts
from mcfmt.inference.effects.skin import Skin
from mcfmt.inference.effects.spectrum import Spectrum
from mcfmt.inference.linear import Term
from mcfmt.inference.noise import NoiseLaw
from mcfmt.inference.scan import Scan
from mcfmt.inference.signal import Signal
from mcfmt.inference.state import State
from mcfmt.scene.vectors import Floats

# In the order of their columns, on which seeded results depend.
EFFECTS: list[type[Effect]] = [
    Background,  # dye and autofluorescence throughout the body
    Leakage,  # excitation that passes the filter
    Pose,  # what a baseline in another pose leaves
    NearField,  # light that is not yet diffuse
    Gains,  # each optode's contact
    Optics,  # μa and μs′: by tissue, within tissues, and the organs' places
    Blood,  # what bioluminescence knows of them beforehand
    Shifts,  # each optode's place
    Registration,  # the optodes' places as a whole
    Skin,  # the surface's loss
    Spectrum,  # each band of bioluminescence
    SelfAbsorption,  # the dye's shadow on itself
    ModelError,  # voxels, bins and g
    Signal,  # the dye in the regions
    Photons,  # the Green's functions' Monte Carlo noise
]

Kind = TypeVar("Kind", bound=Effect)


class Model:
    """The effects that apply to one scan. `effect_of` has the owner of each term."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.effects = [kind(scan) for kind in EFFECTS if kind.applies(scan)]
        self.effect_of: dict[str, Effect] = {}

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((effect for effect in self.effects if isinstance(effect, kind)), None)

    def terms_of(self, kind: type[Effect]) -> list[str]:
        """The names of an effect's terms; none if it does not apply."""
        return [name for name, effect in self.effect_of.items() if isinstance(effect, kind)]

    def terms(self, state: State) -> dict[str, Term]:
        """All terms of the data. The first fit has no signal yet for an effect to scale."""
        terms: dict[str, Term] = {}
        self.effect_of = {}
        for effect in self.effects:
            if effect.adds_light or state.is_fitted:
                for name, term in effect.terms(state).items():
                    if name in terms:
                        raise ValueError(f"two effects have a term called {name!r}")
                    terms[name], self.effect_of[name] = term, effect
        return terms

    def scale_errors(self, state: State) -> dict[str, float]:
        """The relative errors that all amounts share, by cause."""
        return {e.name: error for e in self.effects if (error := e.scale_error(state))}

    def region_errors(self, state: State) -> dict[str, Floats]:
        """Those of each region's light, [region, independent error], by cause."""
        effects = self.effects if state.regions else ()
        return {e.name: errors for e in effects if (errors := e.region_errors(state)).any()}

    def __str__(self) -> str:
        effects = sorted(self.effects, key=lambda effect: not isinstance(effect, Signal))
        excitation = [(effect.in_excitation, effect.name) for effect in effects]
        equations = {
            "log(measured / modelled excitation)": [
                ("constant", "scale"),
                *excitation,
                ("N(0, v), v = constant + distance² + shot + read", "noise"),
            ],
            "data": [*((e.in_data, e.name) for e in effects), (NoiseLaw.equation, "noise")],
            "log(amount / a)": [(effect.in_scale, effect.name) for effect in effects],
        }
        lines = []
        for left, addends in list(equations.items())[not self.scan.has_excitation :]:
            rows = [f"{text:<76} [{cause}]" for text, cause in addends if text]
            lines.append(f"{left} =\n    " + "\n  + ".join(rows))
        return "\n".join(lines)
