"""Verdicts on a fit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mcfmt.analysis.checks import Check, some
from mcfmt.data.measurand import DYE
from mcfmt.inference.posterior import Convergence
from mcfmt.inference.priors import SKIN
from mcfmt.scene.vectors import show

if TYPE_CHECKING:
    from mcfmt.inference.fit import ScanFit
    from mcfmt.inference.intervals import RegionEstimate
    from mcfmt.inference.noise import Misfit
    from mcfmt.inference.summary import Amount

_LARGE_MISFIT, _HOPELESS_MISFIT, _OVER_STATED = 0.15, 0.4, 1.5
_FEW_WILD, _MANY_WILD, _NOISY_PHOTONS = 0.0025, 0.05, 0.1
_DIM, _UNSEEN = 0.05, 0.01
_FAINT = 1e-3, 2e-4  # those two for luminescence, which no source carries to the depth
_ODD_GAIN, _ODD_OPTICS = 4.0, 3.0  # a factor; standard deviations of the prior
_FAINT_STRAY = 0.25  # of the largest region's dye
_SMALL_TISSUES = 0.05  # of the body
# Shares of the light. A typical dye's shadow is in the intervals, but as an error of either sign.
_SHALLOW_SHADOW, _TYPICAL_SHADOW, _DEEP_SHADOW = 0.05, 0.15, 0.5
SOLVED = ", which is solved for"


def check_misfit(misfit: "Misfit", uncertain: bool) -> Check:
    over, lasting = misfit.over_stated, misfit.noise.relative
    error = misfit.prediction_error
    text = f"the other pairs predict each to {error:.1%}, with {misfit.relative:.1%} noise"
    text += "" if over is None else f", {over:.2g} times the stated"
    # With few pairs a fit can explain any misfit away, and yet predict badly.
    if error > max(_LARGE_MISFIT, 2 * misfit.relative) and lasting <= _LARGE_MISFIT:
        return Check("misfit", "warn", f"{text}; they are too few to test the model, so add more")
    if lasting <= _LARGE_MISFIT if over is None else over <= _OVER_STATED:
        return Check("misfit", "ok", text)
    cure = "raise photons, check the anatomy and the optodes"
    cure += ", or raise the noise" if uncertain else ", or add `uncertain`"
    detail = f"{text}, so the model errs more than the instrument; {cure}"
    return Check("misfit", "fail" if lasting > _HOPELESS_MISFIT else "warn", detail)


def check_wild(misfit: "Misfit") -> Check:
    if not (count := len(misfit.wild)):
        return Check("wild pairs", "ok", "none")
    named = some(f"{source}–{detector}" for source, detector in misfit.wild)
    if count <= _FEW_WILD * misfit.pairs:  # dim light's noise has long tails
        return Check("wild pairs", "ok", f"only {count} of {misfit.pairs}, left out: {named}")
    return Check(
        "wild pairs",
        "fail" if count > _MANY_WILD * misfit.pairs else "warn",
        f"{count} of {misfit.pairs} disagree with the rest and are left out: {named}; look for "
        "loose fibres, stray light or saturation (tables/wild_pairs.csv)",
    )


def check_photons(shares: Mapping[str, float], of_interval: float = 0) -> Check:
    """From the Monte Carlo noise of each result over its size, and the most over an interval."""
    name, share = max(shares.items(), key=lambda each: each[1])
    text = f"Monte Carlo noise moves {name} by {share:.1%}"
    text += f", and no amount by over {of_interval:.0%} of its interval" if of_interval else ""
    if share <= _NOISY_PHOTONS:
        return Check("photons", "ok", text)
    more = (2 * share / _NOISY_PHOTONS) ** 2
    return Check("photons", "warn", f"{text}; use {more:.0f} times as many photons")


def check_shadow(share: float, *, solved: bool, dye_known: bool) -> Check:
    text = f"the dye absorbs about {share:.0%} of its own light"
    text += "" if dye_known else ", if it is a typical one"
    allowed = _SHALLOW_SHADOW if dye_known else _TYPICAL_SHADOW
    if share < (_DEEP_SHADOW if solved else allowed):
        return Check("self-absorption", "ok", text + SOLVED * solved)
    if solved:
        return Check(
            "self-absorption", "warn", f"{text}{SOLVED}, but more would hardly show; use less dye"
        )
    cure = "add `amounts` around it" if dye_known else "give a `dye` with pmol, and `amounts`"
    if share > _DEEP_SHADOW:
        return Check("self-absorption", "fail", f"{text}; check the data's scale, or {cure}")
    return Check("self-absorption", "warn", f"{text}, so it comes out low; {cure}")


class Unit(NamedTuple):
    """That in which amounts are told, and its size in the image's own, and what they are of."""

    name: str
    size: float = 1.0
    stuff: str = DYE.stuff

    def of(self, amount: float) -> str:
        return f"{amount / self.size:.2g} {self.name}"


def check_region(
    name: str, estimate: "RegionEstimate", unit: Unit, *, luminescent: bool = False
) -> Check:
    share, check = estimate.sensitivity, f"region {name}"
    dim, unseen = _FAINT if luminescent else (_DIM, _UNSEEN)
    if share < dim:
        text = f"{unit.stuff} there gives {share:.2%} of the signal that it would"
        text += " where the optodes see well; add optodes around it"
        return Check(check, "fail" if share < unseen else "warn", text)
    if estimate.outside > 0.01:
        text = f"{estimate.outside:.0%} of it lies outside region.box, and is not counted"
        return Check(check, "warn", f"{text}; enlarge the box")
    if estimate.at_border:
        text = f"its {unit.stuff} lies against its border, and some may lie beyond"
        cure = f"enlarge it around {show(np.round(estimate.centroid, 1))}"
        return Check(check, "warn", f"{text}; {cure}")
    return Check(check, "ok", f"it is seen, down to {unit.of(estimate.least)} above the background")


def check_strays(strays: Sequence["Amount"], regions: Iterable["Amount"], unit: Unit) -> Check:
    """Every animal's background has patches, which are small beside the dye that is sought."""
    check = f"other {unit.stuff}"
    if not strays:
        return Check(check, "ok", "none stands out beside the regions")
    text = some(
        f"{unit.of(x.amount)} (at least {unit.of(x.low)}) near {show(np.round(x.centroid, 1))}"
        for x in strays
    )
    if max(x.amount for x in strays) < _FAINT_STRAY * max(x.amount for x in regions):
        return Check(check, "ok", f"there is only a little, which was allowed for: {text}")
    cure = "it was allowed for; to measure it, add a region there"
    return Check(check, "warn", f"there is {unit.stuff} outside the regions, {text}; {cure}")


def check_convergence(records: Sequence[Convergence]) -> Check:
    """It never fails: a fit that stops short is still near its answer."""
    loops = [f"the fit of the {x.fit}" for x in records if not x.converged and x.ess is None]
    samplers = [(x.error or 0, x.r_hat, x.fit, x.converged) for x in records if x.r_hat]
    faults = [
        f"the runs of the {name} disagree (R̂ {r_hat:.2f}, own error {error:.1%}); "
        "draw the region closer around what it holds, or split it"
        for error, r_hat, name, converged in sorted(samplers, reverse=True)
        if not converged
    ][:1]
    if loops:
        cure = "check the anatomy, the optodes and the stated optics"
        faults.append(f"{some(loops)} reached its last step without settling; {cure}")
    if faults:
        return Check("convergence", "warn", ". Also, ".join(faults))
    text = "every fit settled"
    if samplers:
        error, r_hat = (max(each[k] for each in samplers) for k in (0, 1))
        text += f"; the sampler's own error is {error:.1%} at most, and its R̂ {r_hat:.2f}"
    return Check("convergence", "ok", text)


def check_body(fit: "ScanFit", tissues: Sequence[str]) -> Iterator[Check]:
    """`tissues` names the scan's labels."""
    body, uncertain = fit.optical, fit.scan.uncertain
    if body.residual is not None and body.gains:
        left, odd = 1.48 * float(np.median(np.abs(body.residual))), []
        for role, greens, (logs, _) in zip(
            ("source", "detector"), fit.greens, body.gains, strict=True
        ):
            far = np.abs(logs - np.median(logs)) > np.log(_ODD_GAIN)
            odd += [f"{role} {greens.names[k]}" for k in np.flatnonzero(far)]
        text = f"the fitted body gives the excitation to within {left:.0%}"
        if abs(skin := body.perturbation.skin) > SKIN:
            text += f", with a skin that lets out {np.exp(skin):.2g} times as much as stated"
        cure = "check the anatomy and the optodes, raise photons, or raise `uncertain`"
        if left > 2 * _LARGE_MISFIT:
            yield Check(
                "excitation", "fail" if left > 2 * _HOPELESS_MISFIT else "warn", f"{text}; {cure}"
            )
        elif odd:
            gains = f"the gain of {some(odd)} is off by over {_ODD_GAIN:g} times"
            yield Check("excitation", "warn", f"{text}, but {gains}; check the contact")
        else:
            yield Check("excitation", "ok", text)
    if uncertain.optics:
        far = np.abs(body.perturbation.optics[0]).max(axis=1) > _ODD_OPTICS * uncertain.optics
        # A small organ's preset may be far off, as a full bladder's is, without harm.
        sizes = body.fields.shares.sum(axis=1)
        if sizes[far].sum() > _SMALL_TISSUES * sizes.sum():
            text = f"those of {some(np.array(tissues)[far])} are far from the stated"
            cure = "put the values of tables/fitted_optics.csv into the study, and run it again"
            yield Check("optics", "warn", f"{text}; {cure}")
        elif body.gains or fit.scan.data.luminescent:
            yield Check("optics", "ok", "the fitted values lie within the stated uncertainty")
        else:
            yield Check("optics", "untested", "the fluorescence alone hardly shows them")
