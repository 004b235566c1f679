"""How photons answer a change of μs′ at the same μa·μs′, over how diffusion's ratios do.

Only that part of the change counts which no gain and no change of μa·μs′ can mimic, since a fit of
the excitation has nothing else to tell μs′ by. The mice need Digimouse below MCFMT_DATA.
"""

import argparse

import numpy as np
from animals import LABEL, ORGANS, VOXEL, Mouse
from many_bodies import parser_for, rows_of_all

import mcfmt
from mcfmt.fem.response import Response
from mcfmt.scene.surface.placement import place_all
from mcfmt.scene.vectors import Floats

COLUMNS = ("seed", "tissue", "answer", "stderr")
_CHANGE, _PHOTONS = 0.4, 60_000


def _volume(mouse: Mouse, logs: Floats) -> mcfmt.Volume:
    optics = np.array([organ[2:] for organ in ORGANS.values()]) * np.exp(logs)
    media = {
        k: mcfmt.Medium.reduced(mua=a, musp=s, g=0.9, n=1.37) for k, (a, s) in enumerate(optics, 1)
    }
    return mcfmt.Volume(mouse.labels, media, voxel=VOXEL, origin=mouse.grid.origin)


def rows_of(seed: int, options: argparse.Namespace) -> list[dict]:
    mouse, rows = Mouse.drawn(np.random.default_rng(seed)), []
    stated = _volume(mouse, np.zeros(2))
    sources, detectors = (place_all(stated, each) for each in mouse.optodes().values())
    region = mcfmt.region(stated, binning=2)
    response = Response(stated, stated, sources, detectors, region)
    light = response.stated.collected
    pairs = np.nonzero((light > np.quantile(light, 0.35)) & (light < np.quantile(light, 0.95)))
    slopes = response.stated.excitation(pairs).optics[0].sum(axis=1).T
    mimics = np.hstack([slopes, *(np.eye(each.max() + 1)[each] for each in pairs)])
    tracing = {"photons": _PHOTONS, "seed": seed, "region": region, "threads": 1}
    for tissue in "body", "liver":
        logs = np.outer(np.arange(1, len(LABEL) + 1) == LABEL[tissue], [-_CHANGE, _CHANGE])
        bodies = [_volume(mouse, each) for each in (logs, -logs)]
        traced = [mcfmt.monte_carlo(v, sources, detectors=detectors, **tracing) for v in bodies]
        diffused = [response.stated.perturbed(optics=response.towards(v, v)) for v in bodies]
        changes = np.transpose(
            [np.log(a.collected[pairs] / b.collected[pairs]) for a, b in (diffused, traced)]
        )
        told, answered = (changes - mimics @ np.linalg.lstsq(mimics, changes)[0]).T
        answer = told @ answered / (told @ told)
        stderr = np.std(answered - answer * told) / np.linalg.norm(told)
        rows.append(dict(zip(COLUMNS, (seed, tissue, answer, stderr), strict=True)))
    return rows


def main() -> None:
    parser = parser_for(__doc__, first=201, bodies=3, out="results/scattering_slopes")
    for row in rows_of_all(rows_of, COLUMNS, parser.parse_args()):
        print("Mouse {seed}, {tissue}: {answer:.2f} ± {stderr:.2f}".format(**row))


if __name__ == "__main__":
    main()
