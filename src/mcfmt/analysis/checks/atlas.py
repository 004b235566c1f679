"""Is the body a mouse, so that the atlas's organs lie about where its own do?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcfmt.analysis.checks import Check

if TYPE_CHECKING:
    from mcfmt.scene.atlas.fit import Fit

# Each leaves room beyond the worst of the mice in docs/anatomy.md, of which only one is real.
_SMALLEST, _LARGEST, _STRAIN, _SKIN_MM, _BONE, _LUNG = 0.6, 1.5, 0.4, 1.2, 0.35, 0.5
_TIED = 1.2  # another pose's cost over the best's

_CURE = "check the anatomy's picture and units, or remove anatomy.atlas if this is no mouse"


def _faults(fit: "Fit") -> Iterator[str]:
    if not _SMALLEST < fit.size < _LARGEST:
        yield f"it is {fit.size:.2g} times as large as the atlas"
    elif fit.skin_mm is None:
        yield "it is too thin"
    if fit.skin_mm is not None and fit.skin_mm > _SKIN_MM:
        yield f"the skin stays {fit.skin_mm:.1f} mm off"
    if fit.strain is not None and fit.strain > _STRAIN:
        yield f"the atlas must be strained by {fit.strain:.0%}"
    if fit.bone is not None and fit.bone < _BONE:
        yield f"the skeletons are only {fit.bone:.0%} alike"
    if fit.rival is not None and fit.rival < _TIED:
        yield "another pose or part of the atlas fits it as well"


def check_atlas(fit: "Fit") -> Check:
    """A mouse fits in one pose far better than in any other, as no phantom does."""
    if faults := list(_faults(fit)):
        found = f"the body is not recognised as a mouse: {', and '.join(faults)}"
        return Check("atlas", "fail", f"{found}; {_CURE}")
    if fit.overturned is not None and fit.overturned < _TIED:
        return Check(
            "atlas",
            "warn",
            "the body does not show which side is the back, so back and belly may be exchanged, "
            "and left and right; see that the kidneys lie towards the back, or give a CT",
        )
    if fit.lung is not None and fit.lung < _LUNG:
        cure = "see that the lungs are found, and that no gas is taken for lung"
        return Check("atlas", "warn", f"the lungs are only {fit.lung:.0%} like the atlas's; {cure}")
    parts = {"bone": fit.bone, "lung": fit.lung}
    alike = [f"{name} is {value:.0%} alike" for name, value in parts.items() if value is not None]
    inside = " and ".join(alike) or "it alone places the organs"
    detail = f"the skin fits to {fit.skin_mm:.1f} mm; {inside}"
    return Check("atlas", "ok", detail + "; the image is mirrored" * fit.mirrored)
