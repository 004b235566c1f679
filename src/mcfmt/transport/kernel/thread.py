"""One photon at a time: the body of a GPU thread, which compiles for the CPU too."""

from typing import Any

import numpy as np

from mcfmt.transport.kernel.atomics import take_ticket
from mcfmt.transport.kernel.maths import inlined
from mcfmt.transport.kernel.records import PHOTON_FIELDS, Photon, World
from mcfmt.transport.kernel.scoring import close_history
from mcfmt.transport.kernel.walk import cross, draw, fly, launch, resume, serve, turn

PHOTON = np.dtype((np.record, np.dtype(list(PHOTON_FIELDS.items()), align=True)), align=True)


@inlined
def walk_photons(
    photon: Photon, world: World, scores: Any, edges: Any, tickets: Any, last_ticket: int
) -> None:
    """Trace photons until the tickets run out. Batch b has edges[b:b + 2], and scores[b].

    One flat loop, so that a thread starts its next photon while its warp's others fly on. Tickets
    are dealt to the batches in turn, which spreads the atomic adds near the source over them all.
    """
    batches = np.uint32(len(edges) - 1)
    batch, alive = np.uint32(0), False
    photon.pending = photon.level = 0
    while True:
        if not alive and photon.pending:
            resume(photon, photon, world)
            alive = True
        if not alive:
            close_history(photon, world, scores[batch])
            ticket = np.uint32(take_ticket(tickets))
            if ticket >= last_ticket:
                return
            batch = np.uint32(ticket % batches)
            number = edges[batch] + np.int64(ticket // batches)
            alive = number < edges[batch + 1] and launch(photon, world, scores[batch], number)
        if alive:
            fly(photon, world)
            new_medium = photon.hop != 0 and cross(photon, world, scores[batch])
            if new_medium or photon.due:
                alive = serve(photon, world, scores[batch])
            if photon.arrived:
                draw(photon)
                turn(photon)
