"""How a scan is fitted."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mcfmt.data.emission import Emission
from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.noise import Noise
from mcfmt.data.uncertain import Uncertain
from mcfmt.inference.priors import NOISE_OF_A_PATCH
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.presets.organs import ORGANS, usual_name

if TYPE_CHECKING:
    from mcfmt.inference.noise import Misfit

_IN_A_CT = ("bone", "lung")


def assumed(stated: Noise | None, pooled: bool) -> Noise | None:
    """The least noise that a fit assumes."""
    noise = stated or Noise()
    return replace(noise, relative=max(noise.relative, NOISE_OF_A_PATCH)) if pooled else stated


def judged(misfit: "Misfit", stated: Noise | None, pooled: bool) -> "Misfit":
    """A scan is not held to a noise that its study does not state."""
    return replace(misfit, over_stated=None) if pooled and not stated else misfit


def organs_in(anatomy: Anatomy) -> list[int]:
    """The labels of the tissues that are named after an organ."""
    names = (usual_name(tissue.name) for tissue in anatomy.tissues)
    return [k for k, name in enumerate(names, 1) if name in ORGANS and name != "tumour"]


@dataclass(frozen=True, kw_only=True)
class Method:
    """The model of light does not know the `ignored` tissues."""

    ignored: tuple[str, ...]
    born: bool
    uncertain: Uncertain
    noise: Noise | None
    seed: int
    pooled: bool  # the detectors are patches of skin
    rehearsed: bool = False
    luciferase: Emission | None = None
    excitation: float | None = None  # its wavelength
    traced: TracedBody | None = None  # by the study whose photons this one reuses

    def keywords(self, anatomy: Anatomy, optodes: Optodes) -> dict[str, Any]:
        """Those of `posed` that pose the problem."""
        modelled = anatomy.without(self.ignored)
        fixed = (k for k, tissue in enumerate(anatomy.tissues, 1) if tissue.name in _IN_A_CT)
        return {
            "volume": modelled.at("excitation"),
            "emission_volume": modelled.at("emission"),
            "sources": optodes["source"],
            "detectors": optodes["detector"],
            "born": self.born,
            "uncertain": self.uncertain,
            "fixed": tuple(fixed),
            "noise": assumed(self.noise, self.pooled),
            "seed": self.seed,
            "luciferase": self.luciferase,
            "traced": self.traced,
        }
