"""The stage that splits a scan among several dyes, and fits each."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mcfmt.data.greens import Factors
from mcfmt.data.measurements import ErrorDraws, Measurements, without
from mcfmt.data.scale import Scale
from mcfmt.data.waves import Waves
from mcfmt.inference.amounts import posed
from mcfmt.inference.posterior import Posterior
from mcfmt.inference.summary import Result
from mcfmt.inference.timing.modulation import Modulation
from mcfmt.inference.unmixing import quantify_each
from mcfmt.pipeline import fitted_rows
from mcfmt.pipeline.findings import Findings
from mcfmt.pipeline.method import Method
from mcfmt.pipeline.quantifying import Fitted, optics_of
from mcfmt.pipeline.rehearsing import Glow
from mcfmt.scene.anatomy import Anatomy, Optodes, Tissue
from mcfmt.study.schema.amounts import Places
from mcfmt.study.schema.dyes import Component


def unmix_scan(
    anatomy: Anatomy,
    optodes: Optodes,
    factors: Factors,
    data: Measurements,
    regions: Places,
    method: Method,
    dyes: Mapping[str, Component],
    bands: Mapping[str, tuple[Tissue, ...]],
    truth: Mapping[str, Glow],
) -> Fitted:
    """The sum of the dyes is for the main image."""
    scan = posed(factors, data, **method.keywords(anatomy, optodes))
    bodies = {k: replace(anatomy, tissues=t).without(method.ignored) for k, t in bands.items()}
    volumes = {k: (body.at("excitation"), body.at("emission")) for k, body in bodies.items()}
    masks = {name: place.mask(anatomy) for name, place in regions.items()}
    signatures = {name: dye.stated() for name, dye in dyes.items()}
    light = Modulation(scan, Waves.of(data), volumes)
    results, each = quantify_each(light, masks, signatures, method.seed), {}
    for name, dye in dyes.items():
        per_micromolar = (dye.absorption or 0) * (dye.quantum_yield or 0) * data.calibrated
        scale = Scale(per_micromolar) if per_micromolar else None
        each[name] = fitted_rows.findings_of(results[name], anatomy, optodes, method, scale)
        known = None if dye.background else truth.get(name)  # its amounts are above a level
        for row, mask in zip(each[name].amounts, masks.values(), strict=True):
            row |= {"dye": name} | fitted_rows.truth_in(mask, anatomy, known)
    brightest = max(results, key=lambda name: results[name].amounts.measurements.values.sum())
    body, text = results[brightest].amounts, _merged(each, brightest).text()
    light_of_all = *_summed(list(results.values())), _stacked(results)
    of_the_body = optics_of(results[brightest], method), body.mua
    noise = fitted_rows.noise_shares(results.values())
    return Fitted(noise, Factors(*body.greens), *light_of_all, text, _joined(results), *of_the_body)


def _merged(each: Mapping[str, Findings], brightest: str) -> Findings:
    """The body is the same for all, so one dye's fit of it stands for theirs."""
    same = [
        check for check in each[brightest].checks if all(check in f.checks for f in each.values())
    ]
    differing = [
        check._replace(detail=f"{name}: {check.detail}")
        for name, findings in each.items()
        for check in findings.checks
        if check not in same
    ]
    wild = {(row["source"], row["detector"]): row for f in each.values() for row in f.wild}
    return replace(
        each[brightest],
        checks=same + differing,
        wild=list(wild.values()),
        amounts=[
            row for rows in zip(*(f.amounts for f in each.values()), strict=True) for row in rows
        ],
        ratios=[row | {"dye": name} for name, f in each.items() for row in f.ratios],
        limits=[row | {"dye": name} for name, f in each.items() for row in f.limits],
        background=[
            row | {"what": f"{name}: {row['what']}"}
            for name, findings in each.items()
            for row in findings.background
        ],
    )


def _summed(results: list[Result]) -> tuple[Measurements, ErrorDraws]:
    """Of the pairs that no dye has as wild."""
    cleaned = [result.amounts.measurements for result in results]
    sound = set.intersection(*(set(dye.pairs) for dye in cleaned))
    kept = [np.array([pair in sound for pair in dye.pairs]) for dye in cleaned]
    data = [without(dye, ~rows) for dye, rows in zip(cleaned, kept, strict=True)]
    errors = np.sum([r.errors.values[:, rows] for r, rows in zip(results, kept, strict=True)], 0)
    sigma = np.linalg.norm(np.array([dye.sigma for dye in data]), axis=0)
    return data[0]._with(values=sum(dye.values for dye in data), sigma=sigma), ErrorDraws(errors)


def _stacked(results: Mapping[str, Result]) -> Measurements:
    data = [result.amounts.measurements for result in results.values()]
    columns = (key for key, column in vars(data[0]).items() if isinstance(column, np.ndarray))
    return data[0]._with(
        pairs=[pair for dye in data for pair in dye.pairs],
        band=np.repeat(list(results), [len(dye.pairs) for dye in data]),
        left_out=(),
        **{key: np.concatenate([getattr(dye, key) for dye in data]) for key in columns},
    )


def _joined(results: Mapping[str, Result]) -> Posterior:
    """Each dye's regions and fits, as DYE/NAME."""
    each = [(dye, result.amounts.posterior) for dye, result in results.items()]
    return Posterior(
        {f"{dye}/{name}": draws for dye, p in each for name, draws in p.regions.items()},
        tuple(c._replace(fit=f"{dye}/{c.fit}") for dye, p in each for c in p.convergence),
        "\n\n".join(f"{dye}:\n{p.model}" for dye, p in each),
        {f"{dye}/{name}": draws for dye, p in each for name, draws in p.totals.items()},
        {f"{dye}/{name}": volume for dye, p in each for name, volume in p.volumes.items()},
    )
