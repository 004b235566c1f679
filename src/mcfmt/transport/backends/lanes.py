"""The CPU driver: many photons in flight on one thread, so that their steps vectorise.

What does not vectorise is done in short loops, each over the lanes that need the same thing. Few of
their branches then depend on a photon, and the processor overlaps one lane with the next.
"""

from collections.abc import Callable, Iterator

import numba
from numpy import uint64 as u64

from mcfmt.caching import cached
from mcfmt.transport.backends.pace import Pace
from mcfmt.transport.kernel import ahead, source_digest
from mcfmt.transport.kernel.columns import (
    LANES,
    START_OF,
    Buffer,
    count,
    each,
    lane,
    new_buffer,
    nonzero,
    prefetch,
    swap,
    unequal,
    use_widest_vectors,
)
from mcfmt.transport.kernel.maths import OPTIONS, ZERO, inlined
from mcfmt.transport.kernel.records import Edges, Photon, Scores, World
from mcfmt.transport.kernel.scoring import close_history, score_track
from mcfmt.transport.kernel.walk import (
    change_medium,
    draw,
    enter_box,
    fly,
    is_at_surface,
    launch,
    look_up,
    lose_at_roulette,
    resume,
    serve,
    turn,
)
from mcfmt.transport.kernel.windows import claim_copy, is_heavy, is_light, play_roulette, split

# Vector loops always run whole blocks, so that no lane is left to a scalar remainder loop.
BLOCK = 16
# While more of the lanes than this stop at faces, too few are ready to make scattering pay.
_SCATTER_BELOW = 0.7
_HOP, _DUE, _HELD = START_OF["hop"], START_OF["due"], START_OF["held"]
_LABEL, _MET = START_OF["label"], START_OF["met"]
# The tables of so many voxels stay in the second cache unasked.
_MOST_CACHED = 60_000
_ONE, _ALL = u64(1), u64(2**LANES - 1)


@inlined
def _fly(buffer: Buffer, world: World, width: int) -> None:
    use_widest_vectors()
    if world.has.boxes:
        for column in range(width):
            fly(lane(buffer, column), world, True)
    else:
        for column in range(width):
            fly(lane(buffer, column), world, False)


@inlined
def _draw(buffer: Buffer, world: World, width: int) -> None:
    use_widest_vectors()
    if world.has.condensed:
        for column in range(width):
            draw(lane(buffer, column), True)
    else:
        for column in range(width):
            draw(lane(buffer, column), False)


@inlined
def _turn(buffer: Buffer, width: int) -> None:
    use_widest_vectors()
    for column in range(width):
        turn(lane(buffer, column))


@inlined
def _ask_for_faces(buffer: Buffer, world: World, at_face: u64, width: int) -> None:
    use_widest_vectors()
    if world.has.boxes:
        for column in range(width):
            ahead.locate(lane(buffer, column), world)
        for place in each(at_face):
            ahead.ask_for_block(lane(buffer, place), world)
    elif len(world.slots) > _MOST_CACHED:
        for place in each(at_face):
            ahead.ask_for_cell(lane(buffer, place), world)


@inlined
def _cross(
    buffer: Buffer, world: World, scores: Scores, at_face: u64, boxed: bool, one_batch: bool
) -> None:
    for place in each(at_face):
        photon = lane(buffer, place)
        own = scores[0 if one_batch else photon.batch]
        score_track(photon, world, own, photon.slot)
        if boxed:
            ahead.ask_for_boxes(photon, world)
        else:
            look_up(photon, world, False)
        prefetch(own, photon.slot)


@inlined
def _cross_faces(buffer: Buffer, world: World, scores: Scores, at_face: u64, boxed: bool) -> None:
    """Steady light is compiled apart, and so is its usual case, with no test in the loop."""
    if world.has.waves:
        _cross(buffer, world, scores, at_face, boxed, False)
    elif len(scores) == 1 and world.has.windows:
        _cross(buffer, world, scores, at_face, boxed, True)
    else:
        _cross(buffer, world, scores, at_face, boxed, False)


@inlined
def _meet(buffer: Buffer, world: World, meeting: u64) -> u64:
    """Returns the lanes that are held, since they are at a surface."""
    held = u64(0)
    for place in each(meeting):
        photon = lane(buffer, place)
        if is_at_surface(photon, world):
            ahead.ask_for_facet(photon, world)
            ahead.hold(photon)
            held |= _ONE << u64(place)
        else:
            change_medium(photon, world)
    return held


@inlined
def _release(buffer: Buffer, world: World, held: u64) -> None:
    for place in each(held):
        photon = lane(buffer, place)
        ahead.release(photon, world)
        if world.has.facets:
            ahead.ask_for_plane(photon, world)


@inlined
def _serve(buffer: Buffer, world: World, scores: Scores, waiting: u64) -> u64:
    """Returns the lanes whose photons have ended."""
    ended = u64(0)
    for place in each(waiting):
        photon = lane(buffer, place)
        ended |= u64(not serve(photon, world, scores[photon.batch])) << u64(place)
    return ended


@inlined
def _keep_in_windows(buffer: Buffer, world: World, scores: Scores, due: u64) -> u64:
    """Returns the lanes that have lost at roulette. Those at the end of a gate are held."""
    light = heavy = lost = u64(0)
    for place in each(due):
        photon = lane(buffer, place)
        if photon.life <= ZERO:
            ahead.hold(photon)
            continue
        light |= u64(is_light(photon, world)) << u64(place)
        heavy |= u64(is_heavy(photon, world)) << u64(place)
    for place in each(light):
        photon = lane(buffer, place)
        lost |= u64(not play_roulette(photon, world, scores[photon.batch])) << u64(place)
    for place in each(heavy):
        photon = lane(buffer, place)
        split(photon, world)
    return lost


@inlined
def _resume(photon: Photon, holder: Photon, world: World) -> None:
    place, copy = claim_copy(holder, world)
    resume(photon, world, holder.row, place, copy)
    photon.batch = holder.batch


@inlined
def _refill(
    buffer: Buffer, world: World, scores: Scores, ended: u64, lost: u64, number: int, edges: Edges
) -> tuple[u64, int]:
    """Start each one's next branch or photon. Returns those with none, and the next number."""
    idle = u64(0)
    for place in each(ended):
        photon = lane(buffer, place)
        if lost >> u64(place) & _ONE:
            lose_at_roulette(photon, world, scores[photon.batch])
        alive = photon.pending != 0
        if alive:
            _resume(photon, photon, world)
        while not alive and number < edges[-1]:
            close_history(photon, world, scores[photon.batch])
            while number >= edges[photon.batch + 1]:
                photon.batch += 1
            alive = launch(photon, world, scores[photon.batch], number)
            number += 1
        idle |= u64(not alive) << u64(place)
    return idle, number


@inlined
def _retire(buffer: Buffer, idle: u64, active: int) -> int:
    for place in range(LANES - 1, -1, -1):
        if idle >> u64(place) & _ONE:
            active -= 1
            # It may fly on within a block, where a weight could decay into slow denormals.
            lane(buffer, place).weight = 0
            swap(buffer, place, active)
    return active


@inlined
def _share_branches(buffer: Buffer, world: World, active: int) -> int:
    """Hand waiting branches to idle lanes, or one large history would keep the whole thread."""
    for column in range(active):
        if lane(buffer, column).pending and active < LANES:
            _resume(lane(buffer, active), lane(buffer, column), world)
            active += 1
    return active


@inlined
def _step(buffer: Buffer, world: World, scores: Scores, active: int) -> tuple[u64, u64]:
    """Returns the lanes whose photons have ended, and those that have lost at roulette.

    Scattering and the held lanes fill the waits for the tables of the lanes that cross a face.
    """
    width, present = (active + BLOCK - 1) // BLOCK * BLOCK, _ALL >> u64(LANES - active)
    held = nonzero(buffer, _HELD) & present
    _fly(buffer, world, width)
    at_face, due = nonzero(buffer, _HOP) & present, nonzero(buffer, _DUE) & present & ~held
    _ask_for_faces(buffer, world, at_face, width)
    _release(buffer, world, held)
    scattered = width if count(at_face) < _SCATTER_BELOW * active else 0
    _draw(buffer, world, scattered)
    if world.has.boxes:
        _cross_faces(buffer, world, scores, at_face, True)
    else:
        _cross_faces(buffer, world, scores, at_face, False)
    _turn(buffer, scattered)
    ended = _serve(buffer, world, scores, held)
    if world.has.boxes:
        for place in each(at_face):
            photon = lane(buffer, place)
            enter_box(photon, world, photon.block, photon.box)
    due &= ~_meet(buffer, world, unequal(buffer, _LABEL, _MET) & at_face)
    return ended, _keep_in_windows(buffer, world, scores, due)


def _compile(digest: str) -> Callable[..., tuple[int, int]]:
    @cached
    @numba.njit(nogil=True, **OPTIONS)
    def trace(
        world: World,
        scores: Scores,
        number: int,
        edges: Edges,
        buffer: Buffer,
        active: int,
        steps: int,
    ) -> tuple[int, int]:
        """Returns the next photon's number, and how many lanes are still `active`."""
        digest  # noqa: B018 (a closure's contents are part of Numba's cache key)
        use_widest_vectors()
        ended = lost = u64(0)
        if active == 0:
            for column in range(LANES):
                lane(buffer, column).row = column
            ended, active = _ALL, LANES
        while True:
            idle, number = _refill(buffer, world, scores, ended | lost, lost, number, edges)
            if idle:
                active = _retire(buffer, idle, active)
            if active < LANES and world.has.windows:
                active = _share_branches(buffer, world, active)
            if active == 0:
                break
            if steps == 0:
                return number, active
            steps -= 1
            ended, lost = _step(buffer, world, scores, active)
        for column in range(LANES):
            close_history(lane(buffer, column), world, scores[0])
        return number, 0

    return trace


_trace = _compile(source_digest())


def trace(world: World, scores: Scores, edges: Edges, pace: Pace) -> Iterator[int]:
    """Add each batch's histories to its row of `scores`, yielding now and then how many are done.

    The pace counts steps. Photons wait in their lanes meanwhile, so a pause changes no result,
    and can come in the middle of a very long history.
    """
    world, buffer = world.with_scratch(LANES), new_buffer()
    number = done = int(edges[0])
    active = 0
    while True:
        with pace.timing(pace.size):
            number, active = _trace(world, scores, number, edges, buffer, active, pace.size)
        yield (more := max(number - active - done, 0))
        done += more
        if not active:
            return
