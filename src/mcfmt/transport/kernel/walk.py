"""The events in a photon's life.

A driver calls `launch` or `resume`, then over and over: `fly`; `cross` at a voxel face; `serve` if
either asks for it; and `draw` and `turn`, which scatter. `fly`, `draw` and `turn` hold no branch
and read no table, so a loop over photons vectorises; the CPU compiles one for each value of their
flags. It also takes `cross` and `serve` in their parts, each for all the lanes that need it.
"""

from typing import Any

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from mcfmt.transport.kernel import rng
from mcfmt.transport.kernel.apertures import emit
from mcfmt.transport.kernel.atomics import add
from mcfmt.transport.kernel.boxes import (
    block_and_probe,
    find_box,
    label_of,
    reach_of,
    voxels_along,
)
from mcfmt.transport.kernel.fresnel import bent, component, fresnel, mirrored, refracted
from mcfmt.transport.kernel.layout import (
    ESCAPED,
    EXPIRED,
    LOST,
    LOST_PHOTONS,
    MISSED,
    ROULETTE,
    SPECULAR,
    gated_slot,
)
from mcfmt.transport.kernel.maths import (
    HALF,
    HUGE,
    ONE,
    ZERO,
    Vec,
    along,
    dot,
    inlined,
    larger,
    log,
    mean_decay,
    smaller,
    vector,
    within,
)
from mcfmt.transport.kernel.phases import now
from mcfmt.transport.kernel.records import Photon, Scores, World
from mcfmt.transport.kernel.scattering import deflect, henyey_greenstein
from mcfmt.transport.kernel.scoring import (
    score_detectors,
    score_end,
    score_exit,
    score_stay,
    score_track,
)
from mcfmt.transport.kernel.surfaces import FLAT, depth_at, is_curved, normal_at, pass_step
from mcfmt.transport.kernel.voxels import (
    NO_FACE,
    NOWHERE,
    ONE_VOXEL,
    find_entry,
    next_face,
    padded_index,
    position_of,
    signed,
)
from mcfmt.transport.kernel.windows import is_heavy, is_light, play_roulette, split

ALIVE = -1  # in place of the ledger slot that names a photon's fate
# Total internal reflection can hold a ray in clear glass for ever. Such a photon is lost.
MOST_BOUNCES = 4096
# All of an embedded beam starts in tissue, so a ray of it that misses is drawn again.
MOST_TRIES = 10_000


@inlined
def launch(photon: Photon, world: World, scores: Scores, number: int) -> bool:
    """Start photon `number` from the emitter. Returns whether any of it is in the body."""
    rng.seed(photon, world.stream, world.numbers[number] if len(world.numbers) else u64(number))
    photon.number, photon.history, photon.depth = number - world.first_number, photon.row, 0
    emitter = world.apertures[0]
    for _ in range(MOST_TRIES if emitter.embedded else 1):
        point, direction = emit(photon, world)
        # A collimated beam's rays all leave its plane at once.
        plane = dot(point if emitter.lamp else vector(emitter.centre), direction)
        cell, offset, axis = find_entry(world, point, direction, emitter.embedded != 0)
        if axis != NOWHERE:
            break
    if axis == NOWHERE:
        add(scores, MISSED, ONE)
        return False
    photon.gate, photon.life = world.first_gate, world.first_life
    if world.timed_approach:
        approach = dot(position_of(world, cell, offset), direction) - plane
        photon.gate, photon.life = _gate_at(world, ZERO if axis == NO_FACE else approach)
        if photon.gate == world.layout.gates:
            add(scores, EXPIRED, ONE)
            return False
    medium = world.media[world.labels[cell]]
    photon.weight, normal, depth = ONE, FLAT, ZERO
    if not emitter.embedded:
        normal = normal_at(world, cell, axis, component(direction, axis))
    if is_curved(normal):
        depth = depth_at(world, cell, axis, component(direction, axis), offset, normal)
    if not emitter.embedded and world.fresnel and medium.n != world.media[0].n:
        ratio = world.media[0].n / medium.n
        cos_in = _incidence(direction, axis, normal)
        reflectance, cos_out = fresnel(larger(cos_in, ZERO), ratio)
        add(scores, SPECULAR, reflectance)
        if reflectance >= ONE:
            return False
        photon.weight = ONE - reflectance
        direction = _refracted(direction, axis, normal, cos_in, ratio, cos_out)
    _set_ray(photon, offset, direction)
    photon.flight = -log(rng.side_uniform(photon)) * medium.free_path
    # Scattering counts from the true surface, or light would start deeper in a step's hollow.
    photon.flight -= depth / larger(dot(direction, normal), HALF)
    photon.life /= medium.n
    photon.exact_for = world.exact_for
    _begin(photon, world, cell)
    return True


@inlined
def resume(photon: Photon, world: World, row: Any, place: Any, copy: Any) -> None:
    """Start a copy that `claim_copy` gave. Its path depends on the fork and its own number alone,
    whoever traces it and when."""
    fork = world.branches[u32(row), u32(place)]
    photon.history, photon.depth = fork.history, fork.depth + i32(copy != 0)
    rng.seed(photon, fork.key, u64(copy))
    _set_ray(photon, (fork.x, fork.y, fork.z), (fork.ux, fork.uy, fork.uz))
    photon.weight, photon.flight, photon.life = fork.weight, fork.flight, fork.life
    photon.gate, photon.exact_for = fork.gate, fork.exact_for
    _begin(photon, world, fork.cell)


@inlined
def fly(photon: Photon, world: World, boxed: bool) -> None:
    """Go straight to the nearest of a scattering site, a face and the end of the gate.

    A photon that waits to be scattered stays exactly as it is. If `boxed`, the faces are its box's,
    and it keeps the cell by which it entered until it reaches one.
    """
    offset, direction = (photon.x, photon.y, photon.z), (photon.ux, photon.uy, photon.uz)
    to_face, on_x, on_y = next_face(
        offset, direction, reach_of(photon.box, direction) if boxed else ONE_VOXEL
    )
    flying = photon.flight > ZERO
    unhindered = smaller(larger(photon.flight, ZERO), smaller(photon.life, photon.longest_step))
    step, at_face = smaller(to_face, unhindered), to_face < unhindered
    photon.flight -= step
    photon.life -= step

    # Beer–Lambert: the weight decays along the step, and the track is its integral.
    track = photon.weight * step * mean_decay(photon.mua * step)
    photon.track += track * photon.gain
    photon.stay += track
    photon.weight -= photon.mua * track

    x, y, z = along(offset, step, direction)
    if boxed:
        i, j, k = voxels_along(x), voxels_along(y), voxels_along(z)
        i, j, k = i if at_face else i32(0), j if at_face else i32(0), k if at_face else i32(0)
        # An offset left just beyond ½ would next be rounded into a voxel that is not the box's.
        most = HALF if at_face else HUGE
        x, y, z = within(x - f32(i), most), within(y - f32(j), most), within(z - f32(k), most)
        photon.cell += i32(i32(i * world.stride_x) + i32(j * world.stride_y) + k)
    # Seen from the next voxel's centre, a point on the face between them is mirrored.
    photon.x = -x if at_face & on_x else x
    photon.y = -y if at_face & on_y & (not on_x) else y
    photon.z = -z if at_face & (not (on_x | on_y)) else z
    stride = world.stride_x if on_x else world.stride_y if on_y else i32(1)
    heading = direction[0] if on_x else direction[1] if on_y else direction[2]
    photon.hop = signed(stride, heading) if at_face else i32(0)
    photon.cell += photon.hop
    outside_window = is_light(photon, world) | is_heavy(photon, world)
    photon.due = i32(flying & (outside_window | (photon.life <= ZERO)))
    # One that is due scatters on its next step, so a driver may serve before or after it scatters.
    photon.arrived = rng.ALL_BITS if (photon.flight <= ZERO) & (photon.due == 0) else u32(0)


@inlined
def cross(photon: Photon, world: World, scores: Scores, boxed: bool) -> bool:
    """Returns whether it meets another medium. A track is scored only as it leaves its bin."""
    left = photon.slot
    look_up(photon, world, boxed)
    meets = photon.met != photon.label
    if meets | (photon.slot != left):
        score_track(photon, world, scores, left)
    return bool(meets)


@inlined
def draw(photon: Photon, condensed: bool) -> None:
    """Draw a free path and a deflection. A photon in mid-flight gets none, and keeps its stream."""
    for_path, for_angle, for_azimuth = rng.scattering_draws(photon, photon.arrived)
    cosine, free_path = henyey_greenstein(photon.g, for_angle), photon.free_path
    if condensed:
        # A flight and the deflection that ends it are of one kind.
        wide, narrow = photon.wide_cosine, photon.narrow_cosine
        fixed = wide if for_angle < photon.wide_share else narrow
        cosine = cosine if photon.exact_for > ZERO else fixed
        photon.exact_for -= photon.progress * (ONE if photon.arrived else ZERO)
        free_path = _free_path(photon)
    flight = -log(for_path) * free_path
    photon.cosine, photon.azimuth = cosine if photon.arrived else ONE, for_azimuth
    photon.flight += flight if photon.arrived else ZERO


@inlined
def _free_path(photon: Photon) -> f32:
    exact, condensed = photon.free_path, photon.long_path
    return exact if photon.exact_for > ZERO else condensed


@inlined
def turn(photon: Photon) -> None:
    """Apart from `draw` only because the processor overlaps two short loops better than one."""
    direction = photon.ux, photon.uy, photon.uz
    photon.ux, photon.uy, photon.uz = deflect(direction, photon.cosine, photon.azimuth)


@inlined
def serve(photon: Photon, world: World, scores: Scores) -> bool:
    """Meet another medium, the end of a gate, or the window's edge. Returns whether it lives."""
    fate = ALIVE
    if photon.met != photon.label:
        fate = _meet_medium(photon, world, scores)
    if fate == ALIVE and photon.life <= ZERO:
        fate = _pass_gate(photon, world, scores)
    if fate != ALIVE:
        score_end(photon, world, scores, fate)
        return False
    if photon.due and is_heavy(photon, world):
        split(photon, world)
    elif photon.due and is_light(photon, world) and not play_roulette(photon, world, scores):
        lose_at_roulette(photon, world, scores)
        return False
    return True


@inlined
def lose_at_roulette(photon: Photon, world: World, scores: Scores) -> None:
    score_track(photon, world, scores, photon.slot)
    score_end(photon, world, scores, ROULETTE)


@inlined
def axis_crossed(photon: Photon, world: World) -> int:
    stride = abs(photon.hop)
    return int(stride != world.stride_x) + int(stride == 1)


@inlined
def is_at_surface(photon: Photon, world: World) -> bool:
    """Whether the medium that it meets is the outside, or has another index."""
    bends = world.media[u32(photon.met)].n != world.media[u32(photon.label)].n
    return bool((photon.met == 0) | bends)


@inlined
def change_medium(photon: Photon, world: World) -> None:
    label = photon.met
    medium = world.media[u32(label)]
    score_stay(photon, world)
    # What is left of the free path is an optical depth.
    depth = photon.flight / _free_path(photon)
    photon.exact_for = photon.exact_for if medium.progress else world.exact_for
    _set_medium(photon, label, medium)
    photon.flight = depth * _free_path(photon)


@inlined
def _incidence(direction: Vec, axis: int, normal: Vec) -> f32:
    """The cosine, which is negative for a ray that crosses a step while it leaves the surface."""
    return dot(direction, normal) if is_curved(normal) else abs(component(direction, axis))


@inlined
def _refracted(
    direction: Vec, axis: int, normal: Vec, cos_in: f32, ratio: f32, cos_out: f32
) -> Vec:
    if is_curved(normal):
        return bent(direction, normal, cos_in, ratio, cos_out)
    return refracted(direction, axis, ratio, cos_out)


@inlined
def _meet_medium(photon: Photon, world: World, scores: Scores) -> int:
    axis, label = axis_crossed(photon, world), photon.met
    offset, direction = (photon.x, photon.y, photon.z), (photon.ux, photon.uy, photon.uz)
    n, normal = world.media[u32(photon.label)].n, FLAT
    bends = world.fresnel and world.media[u32(label)].n != n
    if bends or label == 0:
        normal = normal_at(world, photon.cell, axis, component(direction, axis))
    if is_curved(normal):
        back, there = pass_step(world, photon.cell, offset, direction, normal, n)
        if back:
            _set_ray(photon, there, direction)
            photon.cell, bends = back, False
            _enter_cell(photon, world)
            label = photon.met
    medium = world.media[u32(label)]
    # Not by division alone, which a GPU's fast mathematics rounds.
    ratio = ONE if medium.n == n else n / medium.n
    if bends:
        cos_in = _incidence(direction, axis, normal)
        reflectance, cos_out = fresnel(larger(cos_in, ZERO), ratio)
        if rng.side_uniform(photon) < reflectance:
            # A ray that sinks and yet never comes back has only the face to turn it.
            if is_curved(normal) and cos_in > ZERO:
                direction = bent(direction, normal, cos_in, ONE, -cos_in)
            else:
                direction = mirrored(direction, axis)
            _set_ray(photon, mirrored(offset, axis), direction)
            photon.cell -= photon.hop
            _enter_cell(photon, world)
            return _count_bounce(photon, scores)
        direction = _refracted(direction, axis, normal, cos_in, ratio, cos_out)
        photon.ux, photon.uy, photon.uz = direction
    if label == 0:
        score_exit(photon, world, scores)
        photon.cell -= photon.hop
        score_detectors(photon, world, scores, mirrored(offset, axis), direction, normal)
        return ESCAPED
    if label != photon.label:
        change_medium(photon, world)
        photon.life *= ratio
    return ALIVE


@inlined
def _pass_gate(photon: Photon, world: World, scores: Scores) -> int:
    score_track(photon, world, scores, photon.slot)
    if photon.gate + 1 == world.layout.gates:
        return EXPIRED
    score_stay(photon, world)
    photon.gate += 1
    medium = world.media[u32(photon.label)]
    photon.life = world.gate_width / medium.n
    _set_medium(photon, photon.label, medium)
    _enter_cell(photon, world)
    return ALIVE


@inlined
def _gate_at(world: World, time: f32) -> tuple[i32, f32]:
    """The gate that is open at a time from the emitter, and the time until it closes."""
    late = time - world.opening
    gate = (
        i32(-1) if late < ZERO else i32(smaller(late / world.gate_width, f32(world.layout.gates)))
    )
    return gate, larger((f32(gate) + ONE) * world.gate_width - late, ZERO)


@inlined
def _count_bounce(photon: Photon, scores: Scores) -> int:
    if photon.bounced_at != photon.counter:
        photon.bounces, photon.bounced_at = 0, photon.counter
    photon.bounces += 1
    if photon.bounces <= MOST_BOUNCES:
        return ALIVE
    add(scores, LOST_PHOTONS, ONE)
    return LOST


@inlined
def _begin(photon: Photon, world: World, cell: Any) -> None:
    photon.cell = cell
    _enter_cell(photon, world)
    _set_medium(photon, photon.met, world.media[u32(photon.met)])
    photon.track = photon.stay = photon.absorbed = ZERO
    if world.has.waves:
        photon.since = now(photon, world)
    photon.arrived, photon.bounces, photon.bounced_at = 0, 0, photon.counter


@inlined
def _set_ray(photon: Photon, offset: Vec, direction: Vec) -> None:
    photon.x, photon.y, photon.z = offset
    photon.ux, photon.uy, photon.uz = direction


@inlined
def look_up(photon: Photon, world: World, boxed: bool) -> None:
    """Find the cell's slot, window and label."""
    cell = u32(photon.cell)
    if boxed:
        block, probe = block_and_probe(world, padded_index(world, cell))
        enter_box(photon, world, enter_block(photon, world, block), probe)
    else:
        photon.slot, photon.met = gated_slot(world.slots[cell], photon.gate), world.labels[cell]
        _set_level(photon, world, cell)


@inlined
def enter_block(photon: Photon, world: World, number: u32) -> u32:
    """Returns the number of its first box."""
    block = world.boxes.blocks[number]
    photon.slot = gated_slot(block.slot, photon.gate)
    return block.first


@inlined
def enter_box(photon: Photon, world: World, first: u32, probe: u32) -> None:
    number = find_box(world.boxes.table, first, probe)
    photon.box = box = u32(probe - world.boxes.table[number])
    photon.met = label_of(box)
    _set_level(photon, world, number)


@inlined
def _set_level(photon: Photon, world: World, row: u32) -> None:
    if world.has.windows:
        photon.level = world.levels[row]


@inlined
def _enter_cell(photon: Photon, world: World) -> None:
    look_up(photon, world, world.has.boxes)


@inlined
def _set_medium(photon: Photon, label: int, medium: Any) -> None:
    photon.label, photon.g = label, medium.g
    photon.gain = ZERO if photon.gate < 0 else medium.gain
    photon.mua, photon.longest_step = medium.mua, medium.longest_step
    photon.free_path, photon.long_path = medium.free_path, medium.long_path
    photon.wide_share, photon.progress = medium.wide_share, medium.progress
    photon.wide_cosine, photon.narrow_cosine = medium.wide_cosine, medium.narrow_cosine
