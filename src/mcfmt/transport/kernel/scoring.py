"""Tallies. Photons are traced in float32, but sums must be float64 or they saturate."""

from typing import Any

from numpy import uint32 as u32

from mcfmt.transport.kernel.apertures import BALL, encloses, intercept
from mcfmt.transport.kernel.atomics import add
from mcfmt.transport.kernel.layout import (
    ABSORBED,
    HITS,
    SQUARES,
    SUM,
    detector_slot,
    gated_slot,
    has_exits,
    has_marks,
    mark,
    sensor_slot,
)
from mcfmt.transport.kernel.maths import HALF, ONE, ZERO, Vec, along, dot, inlined, scaled
from mcfmt.transport.kernel.phases import add_waves, now
from mcfmt.transport.kernel.records import ANY, Photon, Scores, World
from mcfmt.transport.kernel.surfaces import is_curved, thickness
from mcfmt.transport.kernel.voxels import NOWHERE, find_entry, position_of


@inlined
def score_track(photon: Photon, world: World, scores: Scores, slot: Any) -> None:
    """The track-length estimator of fluence, which holds where μa or μs is zero too."""
    add(scores, slot, photon.track)
    if world.has.waves:
        time = now(photon, world)
        add_waves(world, scores, slot, photon.track, HALF * (photon.since + time))
        photon.since = time
    photon.track = ZERO


@inlined
def _score_weight(photon: Photon, world: World, scores: Scores, slot: Any) -> None:
    add(scores, slot, photon.weight)
    if world.has.waves:
        add_waves(world, scores, slot, photon.weight, now(photon, world))


@inlined
def _sensors(world: World) -> int:
    return len(world.sensors) if world.has.sensors else 0


@inlined
def _is_open(sensor: Any, photon: Photon) -> bool:
    return bool((sensor.gate == ANY) | (sensor.gate == photon.gate))


@inlined
def score_stay(photon: Photon, world: World) -> None:
    """Close the account of the present medium and gate."""
    photon.absorbed += photon.mua * photon.stay
    covering = world.media[u32(photon.label)].sensors
    if world.has.sensors and covering != 0:
        for k in range(len(world.sensors)):
            if u32(covering >> u32(k)) & u32(1) and _is_open(world.sensors[k], photon):
                add(world.sensed[photon.history], k, photon.stay * photon.gain)
    photon.stay = ZERO


@inlined
def score_end(photon: Photon, world: World, scores: Scores, fate: int) -> None:
    score_stay(photon, world)
    add(scores, ABSORBED, photon.absorbed)
    add(scores, fate, photon.weight)


@inlined
def close_history(photon: Photon, world: World, scores: Scores) -> None:
    """A sensor's variance needs the square of a history's whole score, over all its branches."""
    for k in range(_sensors(world)):
        score = world.sensed[photon.row, k]
        if score > ZERO:
            world.sensed[photon.row, k] = ZERO
            first = sensor_slot(world.layout, k)
            add(scores, first + SUM, score)
            add(scores, first + SQUARES, score * score)
            add(scores, first + HITS, ONE)
            if has_marks(world.layout) and k == 0:
                slot, bit = mark(world.layout, photon.number)
                add(scores, slot, bit)


@inlined
def score_exit(photon: Photon, world: World, scores: Scores) -> None:
    """For a photon that has just entered a cell of the outside."""
    if has_exits(world.layout) and photon.gate >= 0:
        _score_weight(photon, world, scores, gated_slot(world.slots[u32(photon.cell)], photon.gate))


@inlined
def _sees(
    world: World, aperture: Any, cell: Any, position: Vec, direction: Vec, normal: Vec
) -> bool:
    if aperture.profile == BALL:
        return encloses(aperture, position)
    crosses, point = intercept(aperture, position, direction)
    if not crosses:
        return False
    # Looking back along the ray tells whether other tissue stands in the way. Steps do not.
    met, offset, axis = find_entry(world, point, scaled(-ONE, direction), False)
    if met == cell or axis == NOWHERE or not is_curved(normal):
        return bool(met == cell)
    height = dot(along(position_of(world, met, offset), -ONE, position), normal)
    return bool(abs(height) < thickness(normal))


@inlined
def score_detectors(
    photon: Photon, world: World, scores: Scores, offset: Vec, direction: Vec, normal: Vec
) -> None:
    """Credit every detector that sees the ray which leaves `photon.cell` at `offset`."""
    if not world.has.detectors or photon.gate < 0:
        return
    position = position_of(world, photon.cell, offset)
    for detector in range(len(world.apertures) - 1):
        if _sees(world, world.apertures[detector + 1], photon.cell, position, direction, normal):
            _score_weight(photon, world, scores, detector_slot(world.layout, detector, photon.gate))
            for k in range(_sensors(world)):
                if world.sensors[k].detector == detector and _is_open(world.sensors[k], photon):
                    add(world.sensed[photon.history], k, photon.weight)
