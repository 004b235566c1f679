"""The data that the kernel works on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcfmt.transport.kernel.layout import TallyLayout
from mcfmt.transport.kernel.maths import HUGE

Photon = Any  # a record with PHOTON_FIELDS; each driver chooses their layout in memory
Scores = NDArray[np.float64]
Edges = NDArray[np.int64]  # batch b holds the photons from edges[b] up to edges[b + 1]

PHOTON_FIELDS = {
    # Position from the centre of the voxel, so precision does not depend on the volume's size.
    "x": "f4", "y": "f4", "z": "f4",
    "ux": "f4", "uy": "f4", "uz": "f4",
    "weight": "f4",
    "flight": "f4",  # distance left to the next scattering; below 0, that is overdue
    "life": "f4",  # distance left, in this medium, to the end of the time gate
    "track": "f4",  # gain · ∫ weight ds in this voxel, not yet scored
    "since": "f4",  # with modulated light, the time at which `track` was last zero
    "stay": "f4",  # ∫ weight ds since the medium or the gate last changed
    "absorbed": "f4",  # weight absorbed before that, not yet scored
    "exact_for": "f4",  # transport lengths left until its scattering is condensed
    "box": "u4",  # the voxels of its box that lie ahead and behind, and the label: see `Boxes`
    "gate": "i4",  # −1 before the first gate opens
    "row": "i4",  # the row of `World.sensed` and `World.branches` that this lane or thread owns
    "history": "i4",  # the row whose history it traces: its own, unless it took another's branch
    "number": "u4",  # the place in the run of its own history, for marking
    "pending": "i4",  # the forks in its row of `World.branches`
    "depth": "i4",  # what `pending` would be if one thread traced the whole history
    "level": "i4",  # of the weight window in this voxel
    "hop": "i4",  # change of `cell` across the face just reached, or 0
    "due": "i4",  # non-zero if its weight has left the window, or its gate has closed
    "arrived": "u4",  # all bits set if it is at a scattering site, and not `due`
    "cell": "i4",
    "slot": "i4",  # where this voxel's fluence is scored
    "label": "i4",  # its row of `World.media`
    "met": "i4",  # the label of `cell`, which differs from its own while it meets a new medium
    # The medium's properties, copied here so that flying needs no table.
    "mua": "f4", "free_path": "f4", "g": "f4", "longest_step": "f4", "gain": "f4",
    "long_path": "f4", "wide_share": "f4", "wide_cosine": "f4", "narrow_cosine": "f4",
    "progress": "f4",
    # The scattering stream, and the side stream that serves every other draw.
    "a": "u4", "b": "u4", "c": "u4", "counter": "u4",
    "side_low": "u4", "side_high": "u4",
    "cosine": "f4", "azimuth": "f4",  # the deflection that was drawn; the latter as a uniform
    "bounces": "i4",  # reflections since `counter` was `bounced_at`
    "bounced_at": "u4",
    # The CPU's alone: its row of the scores; the indices of `cell`; its block, and then that
    # block's first box; and what it keeps of `hop` and `due` while it is `held`.
    "batch": "u4", "i": "u4", "j": "u4", "k": "u4", "block": "u4",
    "held": "i4", "held_hop": "i4", "held_due": "i4",
}  # fmt: skip

# `gain` scales the fluence scored in the medium: 1 for a source, reciprocity for a detector.
# Voxels that sensors cover get copies of their media, with a bit of `sensors` set for each, so
# the walk finds a sensor's edge by the test that it makes anyway for a change of medium.
# Condensed scattering has the free path `long_path`, and two angles. `progress` is the transport
# lengths in an exact free path, or zero in a medium that stays exact.
MEDIUM = np.dtype(
    [(name, "f4") for name in ("mua", "free_path", "g", "longest_step", "gain", "n")]
    + [(name, "f4") for name in ("long_path", "wide_share", "wide_cosine", "narrow_cosine")]
    + [("progress", "f4")]
    + [("sensors", "u4")],
    align=True,
)

# The true surface at a voxel's face: its normal, and how far along that from the face's centre.
PLANE = np.dtype([(name, "f4") for name in ("x", "y", "z", "height")], align=True)

# Where a photon split: its state, the `copies` still to be traced, and a key for their streams.
FORK = np.dtype(
    [(name, "f4") for name in ("x", "y", "z", "ux", "uy", "uz", "weight", "flight", "life")]
    + [("exact_for", "f4"), ("cell", "i4"), ("gate", "i4"), ("history", "i4")]
    + [("copies", "i2"), ("depth", "i2"), ("key", "u8")],
    align=True,
)
# A photon with this many forks waiting behind it splits no further, which costs only efficiency.
MOST_FORKS = 24
# A weight window's level halves its weight in this many steps.
LEVELS_AN_OCTAVE = 8

# A block of boxes: the number of its first box, and where its fluence is scored.
BLOCK = np.dtype([("first", "u4"), ("slot", "i4")], align=True)
# The voxels that have a curved upper face: a bit for each of 32, and how many came before those.
FACETS = np.dtype([("bits", "u4"), ("before", "u4")], align=True)


class Boxes(NamedTuple):
    """Boxes of voxels with one label and one bin. All are empty where a step stops at every face.

    `x[i] + y[j] + z[k]` holds a voxel's block in its upper half, and in its lower a probe. That,
    less a box of the `table`, is eight hexadecimal digits. From the lowest up, they are 8 plus the
    box's voxels beyond this one along x, y and z; 8 plus those before it; and the label. So the
    voxel lies in the block's first box that leaves no digit of the six below 8.
    """

    x: NDArray[np.uint64]
    y: NDArray[np.uint64]
    z: NDArray[np.uint64]
    blocks: NDArray[np.void]
    table: NDArray[np.uint32]


class Divisor(NamedTuple):
    """Divides a number below 2³¹ by a product and a shift, which take a fraction of the time."""

    factor: np.uint32
    shift: np.uint32

    @classmethod
    def of(cls, value: int) -> "Divisor":
        shift = 31 + (value - 1).bit_length()
        return cls(np.uint32(-(-(2**shift) // value)), np.uint32(shift))


ANY = -1
# A sensor reads one detector or, with ANY, the voxels that carry its bit; in one gate, or ANY.
SENSOR = np.dtype([("detector", "i4"), ("gate", "i4")], align=True)


class Features(NamedTuple):
    """What a run needs. A GPU compiles a kernel for each set, and spends nothing on the rest."""

    boxes: bool
    windows: bool
    facets: bool
    condensed: bool
    waves: bool  # modulated light
    detectors: bool
    sensors: bool


class World(NamedTuple):
    """All that a run needs besides its scores. Voxel arrays are flat, with a rim of outside."""

    # Only these five differ between the optodes of a block.
    levels: NDArray[np.uint8]  # of the weight windows, by box if there are any; or empty
    media: NDArray[np.void]
    apertures: NDArray[np.void]  # the emitter, then the detectors
    pattern: NDArray[np.float32]  # a table for the emitter's sampler, if it needs one
    stream: np.uint64

    labels: NDArray[np.uint8]
    slots: NDArray[np.int32]  # with boxes, of the exits alone
    boxes: Boxes
    facets: NDArray[np.void]  # empty where no surface is curved
    planes: NDArray[np.void]  # three flat ones, then the three upper faces of each of `facets`
    sensors: NDArray[np.void]
    sensed: NDArray[np.float32]  # scratch: [photon in flight, sensor], the history's score so far
    branches: NDArray[np.void]  # scratch: [photon in flight, depth], a stack of forks
    # From zero to the first frequency, and on to each next one: turns for a voxel of optical path.
    steps: NDArray[np.float32]
    numbers: NDArray[np.uint64]  # the photons to replay; empty in a direct run
    shape: tuple[np.int32, np.int32, np.int32]  # without the rim
    stride_x: np.int32
    stride_y: np.int32
    by_stride_x: Divisor
    by_stride_y: Divisor
    layout: TallyLayout
    first_number: np.int64  # of the run, from which marks count
    first_gate: np.int32  # the one that is open at launch, or −1
    first_life: np.float32  # times, as optical path lengths: until that gate closes
    gate_width: np.float32
    first_close: np.float32  # when gate 0 closes, on the clock of the modulation
    timed_approach: bool  # whether each ray's own path from the emitter to the body counts
    opening: np.float32  # if so, the time from the emitter at which gate 0 opens
    # These three are weights at level 0.
    roulette_below: np.float32
    survivor: np.float32
    split_above: np.float32
    exact_for: np.float32  # from launch; huge for exact scattering
    fresnel: bool
    has: Any = ()  # its `Features`, once it is ready to be traced

    @property
    def features(self) -> Features:
        return Features(
            boxes=len(self.boxes.table) > 0,
            windows=len(self.levels) > 0,
            facets=len(self.facets) > 0,
            condensed=bool(self.exact_for < HUGE),
            waves=len(self.steps) > 0,
            detectors=len(self.apertures) > 1,
            sensors=len(self.sensors) > 0,
        )

    def with_scratch(self, rows: int) -> "World":
        """Ready for this many photons in flight."""
        return self._replace(
            sensed=np.zeros((rows, len(self.sensors)), np.float32),
            branches=np.empty((rows, MOST_FORKS if len(self.levels) else 0), FORK),
            has=self.features,
        )
