"""The signal: the light of the dye in each region."""

import numpy as np

from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Term
from mcfmt.inference.state import State

_FEWEST_PATTERNS, _CELLS_A_PATTERN = 40, 8  # a region keeps only its texture's leading patterns


class Signal(Effect):
    """A lump of the region's present shape and any amount, and a texture that makes it uneven."""

    name = "shape"
    in_data = "G A Σ (a·lump + texture), p(a) ∝ 1/|a|, for each region"
    adds_light = True

    def terms(self, state: State) -> dict[str, Term]:
        terms, weights = {}, 1 / state.noise.sizes
        for number, region in enumerate(state.regions):
            columns, shape = state.columns(region), region.shape
            signal = columns @ shape
            # The amount whose light would match the data's.
            size = np.sqrt(len(signal)) / (np.linalg.norm(signal * weights) + 1e-150)
            terms[region.lump] = Term(signal[:, None], priors.AMOUNT * size)
            # It moves dye about within the lump, and adds none.
            texture = ((columns - signal[:, None]) * shape) @ region.cells.field
            weighted = texture * weights[:, None]
            count = max(_FEWEST_PATTERNS, len(shape) // _CELLS_A_PATTERN)
            patterns = texture @ np.linalg.eigh(weighted.T @ weighted)[1][:, -count:]
            if state.draws and number < len(state.draws.shares):
                amount = np.mean(np.abs(state.draws.amounts[:, number]))
                terms[region.texture] = Term(patterns, *2 * [priors.TEXTURE * amount])
            else:  # until the lump is shaped, this stands in for all of its detail
                terms[region.texture] = Term(patterns, priors.FIRST_TEXTURE * size, least=0)
        return terms
