"""The two errors of the model that the priors call measured, on random trunks.

Each is that of the light from lesions, as a fit of their amounts would weigh its pairs. The model's
own is against finer voxels with another g. That of diffusion's ratios is against photons traced in
other optics, as a share of the change that the ratios make.
"""

import argparse
from dataclasses import replace

import numpy as np
from blind_scans import TRUE_VOXEL, VOXEL, Trunk
from many_bodies import parser_for, rows_of_all

import mcfmt
from mcfmt.analysis.rehearsal import drawn_body
from mcfmt.data.greens import Factors
from mcfmt.inference.scan import Physics
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats

COLUMNS = ("seed", "born", "of_model", "of_ratios", "change")
_PHOTONS, _LESIONS, _CHANGE = 150_000, 12, 0.5


def _physics(anatomy: Anatomy, optodes: dict, seed: int) -> Physics:
    (_, lit, sources), (_, seen, detectors) = anatomy.placed(optodes)
    options = {"photons": _PHOTONS, "seed": seed, "threads": 1}
    options["region"] = mcfmt.region(lit, binning=2)
    factors = Factors(
        mcfmt.monte_carlo(lit, sources, detectors=detectors, **options),
        mcfmt.monte_carlo(seen, detectors, **options),
    )
    pairs = mcfmt.Jacobian(*factors).pairs
    return Physics(
        factors, mcfmt.Measurements(pairs, np.ones(len(pairs))), (lit, seen), (sources, detectors)
    )


def _light(
    factors: Factors, volume: mcfmt.Volume, centre: Floats, born: bool
) -> tuple[Floats, Floats]:
    """Of a unit amount, and its image."""
    jacobian = mcfmt.Jacobian(*factors)
    dye = np.exp(-sum((x - c) ** 2 for x, c in zip(volume.grid.centres(), centre, strict=True)) / 2)
    totals = integrate(dye * (volume.labels > 0), volume.grid, jacobian.grid)
    image = per_tissue(totals / totals.sum(), jacobian.tissue)
    return jacobian @ image.ravel() / (jacobian._excitation() if born else 1), image


def rows_of(seed: int, options: argparse.Namespace) -> list[dict]:
    random = np.random.default_rng(seed)
    trunk = Trunk.drawn(random)
    optodes = {
        "source": [mcfmt.Pencil(*ray) for ray in trunk.rings((-3, 3), 4, 0)],
        "detector": [mcfmt.Detector(*ray, radius=1.2) for ray in trunk.rings((-2, 2), 4, 0.5)],
    }

    def with_usual_g(medium: mcfmt.Medium) -> mcfmt.Medium:
        return mcfmt.Medium.reduced(mua=medium.mua, musp=medium.musp, g=0.9, n=medium.n)

    tissues = (
        replace(t, excitation=with_usual_g(t.excitation), emission=with_usual_g(t.emission))
        for t in trunk.tissues
    )
    stated = replace(trunk.anatomy(VOXEL), tissues=tuple(tissues))
    bodies = stated, trunk.anatomy(TRUE_VOXEL), drawn_body(stated, _CHANGE, random)
    model, fine, other = (_physics(body, optodes, 3 * seed + k) for k, body in enumerate(bodies))
    logs, fields = model.response.towards(*other.volumes), model.response.stated
    carried = fields.perturbed(optics=logs).applied_to(model.denoised)
    rows = []
    for centre in [trunk.somewhere(3, random) * (1, 1, 0.5) for _ in range(_LESIONS)]:
        for born in True, False:
            (plain, image), (ratioed, _), (finer, _), (traced, _) = (
                _light(factors, physics.volumes[0], centre, born)
                for factors, physics in (
                    (model.denoised, model),
                    (carried, model),
                    (fine.factors, fine),
                    (other.factors, other),
                )
            )
            slopes = fields.glow(image, model.pairs).slopes
            slopes = slopes.less(fields.excitation(model.pairs)) if born else slopes
            changes = np.sum(slopes.optics.mean(axis=-1) * logs, axis=0)
            errors = np.log(np.mean(finer / plain)), np.log(np.mean(traced / ratioed))
            rows.append(
                dict(zip(COLUMNS, (seed, born, *errors, np.linalg.norm(changes)), strict=True))
            )
    return rows


def main() -> None:
    parser = parser_for(__doc__, first=1, bodies=6, out="results/model_errors")
    rows = rows_of_all(rows_of, COLUMNS, parser.parse_args())
    for born in True, False:
        model, ratios, change = (
            np.sqrt(np.mean([row[key] ** 2 for row in rows if row["born"] == born]))
            for key in COLUMNS[2:]
        )
        print(
            f"{'With' if born else 'Without'} the Born ratio, rms: the model errs by {model:.1%}, "
            f"and diffusion's ratios by {ratios:.1%}, or {ratios / change:.0%} of their change"
        )


if __name__ == "__main__":
    main()
