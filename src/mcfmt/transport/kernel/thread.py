"""One photon at a time: the body of a GPU thread, which compiles for the CPU too.

A warp pays for every branch that any of its threads takes. So a thread that needs a rare step
waits until enough others need one too. Waiting changes no photon's path.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32 as i32
from numpy import uint32 as u32

from mcfmt.transport.kernel import warp
from mcfmt.transport.kernel.atomics import take_ticket
from mcfmt.transport.kernel.maths import inlined
from mcfmt.transport.kernel.records import PHOTON_FIELDS, Edges, Photon, Scores, World
from mcfmt.transport.kernel.scoring import close_history
from mcfmt.transport.kernel.walk import (
    cross,
    draw,
    fly,
    launch,
    resume,
    serve,
    turn,
)
from mcfmt.transport.kernel.windows import claim_copy

PHOTON = np.dtype((np.record, np.dtype(list(PHOTON_FIELDS.items()), align=True)), align=True)


class Quorum(NamedTuple):
    """How many of a full warp's threads must wait before they are served, or scattered."""

    serve: i32 = i32(6)
    scatter: i32 = i32(12)


def tickets_for(edges: Edges) -> int:
    return (len(edges) - 1) * int(np.diff(edges).max())


@inlined
def walk_photons(
    photon: Photon,
    world: World,
    scores: Any,
    edges: Edges,
    tickets: Any,
    last_ticket: int,
    quorum: Quorum,
) -> None:
    """Trace photons until the tickets run out. Batch b has edges[b:b + 2], and scores[b].

    Tickets are dealt to the batches in turn, which spreads the atomic adds near the source.
    """
    batches, batch = u32(len(edges) - 1), u32(0)
    alive = waiting = spent = False
    photon.pending = photon.level = 0
    while True:
        if waiting:
            alive = serve(photon, world, scores[batch])
        if not (alive or photon.pending or spent):
            ticket = u32(take_ticket(tickets))
            spent = bool(ticket >= last_ticket)
            if not spent:
                close_history(photon, world, scores[batch])
                batch = u32(ticket % batches)
                number = edges[batch] + np.int64(ticket // batches)
                alive = number < edges[batch + 1] and launch(photon, world, scores[batch], number)
        if world.has.windows:
            alive, batch = _take_branch(photon, world, alive, spent, batch)
        working = i32(warp.count(warp.vote(alive or not spent)))
        if working == 0:
            # Not sooner: until now another thread might have traced a branch of this history.
            warp.gather()
            close_history(photon, world, scores[batch])
            return
        waiting = _fly_together(photon, world, scores[batch], alive, working, quorum)


@inlined
def _fly_together(
    photon: Photon, world: World, scores: Scores, alive: bool, working: i32, quorum: Quorum
) -> bool:
    """Until a quorum of the warp has stopped. Returns whether this photon waits to be served."""
    fewest = i32(i32(working * i32(warp.WIDTH - quorum.serve)) >> 5)
    flying = alive
    while True:
        if flying:
            fly(photon, world, world.has.boxes)
            meets = photon.hop != 0 and cross(photon, world, scores, world.has.boxes)
            flying = not (meets or photon.due)
        ready, flyers = flying and photon.arrived != 0, i32(warp.count(warp.vote(flying)))
        enough = i32(warp.count(warp.vote(ready)) << 5) >= i32(flyers * quorum.scatter)
        if ready and enough:
            draw(photon, world.has.condensed)
            turn(photon)
        if flyers <= fewest:
            return alive and not flying


@inlined
def _take_branch(
    photon: Photon, world: World, alive: bool, spent: bool, batch: u32
) -> tuple[bool, u32]:
    """Its own next branch or, once the tickets are spent, one that waits behind another thread.

    Otherwise a launch would last as long as its largest history takes on one thread.
    """
    lane, holds = warp.own_lane(), photon.pending != 0
    is_idle = spent and not (alive or holds)
    idle, givers = warp.vote(is_idle), warp.vote(alive and holds)
    takes, place, copy, row = holds and not alive, i32(0), i32(0), photon.row
    if takes or (holds and warp.rank(givers, lane) < warp.count(idle)):
        place, copy = claim_copy(photon, world)
    if idle != 0 and givers != 0:
        warp.gather()
        giver = lane
        if is_idle and warp.rank(idle, lane) < warp.count(givers):
            takes, giver = True, warp.with_rank(givers, warp.rank(idle, lane))
        place, copy = warp.fetch(place, giver), warp.fetch(copy, giver)
        row, batch = warp.fetch(row, giver), u32(warp.fetch(batch, giver))
    if takes:
        resume(photon, world, row, place, copy)
    return alive or takes, batch
