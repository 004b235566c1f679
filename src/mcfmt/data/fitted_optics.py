"""What a scan's excitation has shown of a body's optics, kept for another scan of that body."""

from dataclasses import dataclass

from mcfmt.scene.vectors import Floats


@dataclass(frozen=True, eq=False)
class TracedBody:
    """The excitation that was `collected` [source, detector] of photons in a fitted body, whose
    `optics` are as the `mean` below. `setting` is the digest of the stated body and the optodes."""

    setting: str
    optics: Floats
    collected: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedOptics:
    """`mean` has each tissue's changes of log μa and log μs′ from the `stated` [tissue, 2], and
    then the weights of the field. `root` is that of its covariance.

    `wavelength` is the measured excitation's in nm, if that is known. `body` is the digest of the
    labels. The field has these `kinds` of modes, on nodes that lie `cell` mm apart.
    """

    mean: Floats
    root: Floats
    stated: Floats
    wavelength: float | None
    body: str
    kinds: tuple[str, ...]
    cell: float
    traced: TracedBody | None = None
