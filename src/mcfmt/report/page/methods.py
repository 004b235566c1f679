"""A methods paragraph to paste, with the versions and the papers to cite."""

import platform
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import mcfmt
from mcfmt.analysis.checks.fits import SOLVED
from mcfmt.data.measurand import Measurand, measurand
from mcfmt.report.stored_checks import failures
from mcfmt.report.stored_tables import Row
from mcfmt.scene.presets import luciferases
from mcfmt.study import presets
from mcfmt.study.plan import Plan, StudyFile
from mcfmt.study.schema.luminescence import Luminescence
from mcfmt.study.schema.study import Study
from mcfmt.transport.kernel import PHYSICS_VERSION

_LIBRARIES = (
    "snakemake",
    "numba",
    "numba-cuda",
    "numpy",
    "scipy",
    "scikit-fem",
    "h5py",
    "matplotlib",
    "plotly",
)
# A sentence cites one as [@key].
_PAPERS = {
    "quan": "Quan, Gong, Deng, Fu and Luo, J. Biomed. Opt. 16(2), 026018 (2011).",
    "two_step": "Cai and He, J. Biomed. Opt. 17(4), 040502 (2012).",
    "born": "Ntziachristos and Weissleder, Opt. Lett. 26(12), 893 (2001).",
    "organs": "Alexandrakis, Rannou and Chatziioannou, Phys. Med. Biol. 50, 4225 (2005).",
    "digimouse": "The table of optics with MCX's Digimouse, github.com/fangq/mcx.",
    "atlas": "Dogdas, Stout, Chatziioannou and Leahy (2007), as MCX ships it.",
    "brain": "Jacques, Phys. Med. Biol. 58, R37 (2013).",
    "fem": "Gustafsson and McBain, J. Open Source Softw. 5(52), 2369 (2020).",
    "snakemake": "Mölder et al., F1000Research 10, 33 (2021).",
}
_OTHER_KINDS = {
    "accuracy": "Light transport was simulated by Monte Carlo, with each sensor's error estimated "
    "history by history.",
    "two_step": "Light transport was simulated by two-step perturbation Monte Carlo [@two_step].",
    "prediction": "The cameras' frames were predicted by Monte Carlo simulation of the excitation "
    "and of the fluorescence.",
    "quel": "Readings of QUEL Imaging's phantoms (MCX-ExEm) were predicted by Monte Carlo "
    "simulation of the excitation and of the fluorescence.",
}
_LAMBDA = {
    "lcurve": "chosen from the L-curve",
    "discrepancy": "chosen by the discrepancy principle",
}


@dataclass(frozen=True)
class Account:
    """What was done. No user's text is in the `sentences`, since citations are sought in them."""

    provenance: str
    is_simulated: bool
    sentences: tuple[str, ...]


def account_of(plan: StudyFile[Any]) -> Account:
    simulated = "All data are simulated."
    if not isinstance(plan, Plan):
        is_quel = plan.study.kind == "quel"
        origin = "Measured data, from QUEL Imaging's MCX-ExEm." if is_quel else simulated
        return Account(origin, not is_quel, (_OTHER_KINDS[plan.study.kind],))
    scans = {own.study.measurements.file or "camera frames" for own in plan.each()}
    files = min(scans) if len(scans) == 1 else f"{len(scans)} files"
    is_simulated = plan.is_simulated or plan.study.synthetic
    origin = simulated if is_simulated else f"Measured data, from {files}."
    return Account(origin, is_simulated, tuple(_tomography(plan, is_simulated)))


def _listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _span(values: Iterable[float]) -> str:
    found = sorted(set(values))
    return f"{found[0]:,g}" + f" to {found[-1]:,g}" * (len(found) > 1)


def _tomography(plan: Plan, is_simulated: bool) -> Iterator[str]:
    plans = plan.each()
    studies = [own.study for own in plans]
    scans = f"{len(plans)} scans" if plans[1:] else "one scan"
    sources, detectors = (_span(len(p.optodes[r]) for p in plans) for r in ("source", "detector"))
    bands = [len(own.emission.bands) for own in plans if own.emission]
    given = f"{_span(bands)} bands" if bands else f"{sources} sources"
    what = measurand(luminescent=bool(bands))
    yield (
        f"The {what.light} {what.image} was reconstructed from {scans}"
        f"{' of simulated data' * is_simulated}, with {given} and {detectors} "
        f"detectors{' taken from camera frames' * bool(studies[0].measurements.cameras)}."
    )
    if count := sum(bool(study.measurements.baseline) for study in studies):
        some = f" from {count} of them" * (count < len(plans))
        yield f"A scan before injection was subtracted{some}."
    if any(own.atlas_fit for own in plans):
        yield "Soft organs were placed by non-rigid registration of the Digimouse atlas [@atlas]."
    if count := sum(bool((pose := own.instrument.posing).whole or pose.cameras) for own in plans):
        some = f" in {count} of the scans" * (count < len(plans))
        yield f"The instrument was registered rigidly to the anatomy{some}."
    yield from _light(plan.study, _span(own.grid.voxel for own in plans))
    yield from _presets(plan.study)
    if keys := plan.study.luminescence:
        yield from _luminescence(keys)
    if dyes := plan.study.dyes:
        yield (
            f"Each pair's light was split among {len(dyes)} dyes of stated lifetime or spectrum, "
            "by least squares."
        )
    yield from _image(plan.study, plans, _span(own.region.voxel for own in plans), what)
    yield from _amounts(next((own for own in studies if own.fits_body), studies[0]), what)
    if plan.study.has_regions or plan.study.calibration:
        yield from _picomoles(studies[0])


def _light(study: Study, voxel: str) -> Iterator[str]:
    body = f"a segmented body of {voxel} mm voxels"
    traced = {"mc", "mc_blind"} & set(study.methods)
    if study.mc2:
        yield f"Green's functions in {body} were taken from the output of MCX."
    if traced - ({"mc"} if study.mc2 else set()):
        photons = f"{'up to ' * bool(study.rel_error)}{study.photons_to_trace:,} photons each"
        if study.adapts_photons:
            photons = "photons traced to a set precision"
            if study.has_regions:
                photons += ", and on where their noise exceeded an eighth of an amount's interval"
        optodes = "detectors" if study.luminescence else "sources and detectors"
        yield (
            f"Green's functions of the {optodes} were computed by Monte Carlo [@quan] "
            f"in {body}, with {photons}, {study.scattering} scattering"
            f"{', weight windows' * study.variance_reduction} and the seed {study.seed}."
        )
    if "fem" in study.methods:
        how = "They were also" if traced else f"Green's functions in {body} were"
        yield f"{how} computed from the diffusion equation, by finite elements [@fem]."


def _presets(study: Study) -> Iterator[str]:
    layers = [study.tissues, *(case.tissues for case in study.cases.values())]
    if used := {tissue.preset for layer in layers for tissue in layer.values() if tissue.preset}:
        papers = "[@organs][@digimouse]" + "[@brain]" * ("brain" in used)
        yield f"The optics of {_listed(sorted(used))} were based on published values {papers}."


def _luminescence(keys: Luminescence) -> Iterator[str]:
    yield (
        f"The functions were traced at {keys.traced:g} nm, and carried to each band by ratios from "
        "the diffusion equation. The tissues' spectra were tied by their blood, its saturation and "
        "a power law of scattering."
    )
    if keys.preset:
        peak = luciferases.PEAKS[keys.preset][0]
        yield f"The emission was taken as a Gaussian in photon energy, with its peak at {peak} nm."
    if keys.optics_from:
        yield "The optics started from those that the animal's excitation scan had shown."


def _image(study: Study, plans: Sequence[Plan], voxel: str, what: Measurand) -> Iterator[str]:
    keys = study.reconstruction
    rules = dict.fromkeys(
        _LAMBDA[own.lam] if isinstance(own.lam, str) else f"= {own.lam:g}" for own in plans
    )
    further = {
        "non-negativity": keys.nonnegative,
        "a penalty on the gradient": keys.penalty == "gradient",
        f"an L1 penalty of {keys.sparsity:g}": keys.sparsity,
        f"depth weighting to the power {keys.depth_weighting:g}": keys.depth_weighting,
    }
    used = [words for words, given in further.items() if given]
    data = "normalised Born ratio [@born]" if any(own.born for own in plans) else what.light
    yield (
        f"Images on {voxel} mm voxels were fitted to the {data} with Tikhonov regularisation "
        f"(λ {', or '.join(rules)}){f', with {_listed(used)}' if used else ''}."
    )


def _amounts(study: Study, what: Measurand) -> Iterator[str]:
    if keys := study.fits_body and study.uncertainty:
        unknown = {
            f"each tissue's μa and μs′ (prior SD {keys.optics:g} in the logarithm)": keys.optics,
            "their variation within the tissues": keys.optics and keys.uneven,
            f"the organs' places (prior SD {keys.organs:g} mm)": keys.optics and keys.organs,
            f"the optodes' places (prior SD {keys.optodes:g} mm)": keys.optodes,
            f"the background {what.light}": keys.background,
            "the filter's leakage": keys.leakage,
        }
        if fitted := [words for words, given in unknown.items() if given]:
            yield f"The data also gave estimates of {_listed(fitted)}."
    if study.has_regions:
        yield (
            f"The {what.stuff} above the background in each region was estimated by sequential "
            "Monte Carlo sampling of its amount, place and shape. Its 95% interval is that of one "
            "scan, and includes the noise of the data and of the model"
            f"{', and the errors of those estimates' if keys and fitted else ''}."
        )
    if study.reconstruction.lifetime:
        yield "The fluorescence lifetime was fitted to the time- or frequency-resolved data."


def _picomoles(study: Study) -> Iterator[str]:
    if keys := study.calibration:
        how = f"{'separate scans' if keys.saved else 'a reference scan'} of known dye"
        if not study.has_reference and keys.factor:
            how = f"a factor of {keys.factor:.3g} for 1 µmol/L, from a separate calibration"
        yield f"Yield was converted to µmol/L and pmol by {how}."
    elif study.is_calibrated and study.dye and presets.yield_of(study):
        dye = study.dye.stated()
        origin = f" (from the preset of {study.dye.preset})" * bool(study.dye.preset)
        yield (
            f"Yield was converted to µmol/L and pmol without a reference scan, by the dye's "
            f"absorption of {dye.absorption:.3g}/mm per µmol/L, its quantum yield of "
            f"{dye.quantum_yield:.2g} and the {dye.detected_share:.0%} of its emission that is "
            f"detected{origin}; the intervals hold no error of these."
        )
    elif study.is_calibrated and study.dyes and all(x.absorption for x in study.dyes.values()):
        yield "Yield was converted to pmol by each dye's stated absorption and quantum yield."


def outcome(
    amounts: Sequence[Row],
    checks: Sequence[Row],
    groups: Sequence[Row],
    wild: Sequence[Row],
    unread: int,
) -> Iterator[str]:
    """What only the results tell, from the rows of their tables. `unread` scans gave none."""
    failing, scans = failures(checks), len({row["case"] for row in checks})
    used = [row for row in checks if row["case"] not in failing]

    def among(count: int) -> str:
        return f" in {count} of the scans" * (scans > 1)

    if any(row.get("total") for row in amounts):
        dose = "; %ID/g is that over the dose and the region's mass, at 1 g/mL"
        dose *= any(row.get("percent_id_per_g") for row in amounts)
        yield f"A region's total includes the background within it{dose}."
    if any(row["check"] == "wild pairs" for row in used):
        cases = [row["case"] for row in wild if row["case"] not in failing]
        found = f"{len(cases)}{among(len(set(cases)))}" if cases else "there were none"
        yield f"Readings that disagreed with the rest were left out ({found})."
    if shadows := [row for row in used if row["check"] == "self-absorption"]:
        solved = {row["case"] for row in shadows if SOLVED in row["detail"]}
        shares = (int(x) for row in shadows for x in re.findall(r"about (\d+)%", row["detail"]))
        done = f"was solved for{among(len(solved))}" if solved else "was not corrected for"
        yield f"The dye's absorption of its own light, about {_span(shares)}%, {done}."
    if scans + unread > 1:
        # A region's check bears a name of the user's.
        causes = Counter(row["check"].split("region ")[0] for row in failing.values())
        reasons = [f"{n} failed the check of {name or 'sensitivity'}" for name, n in causes.items()]
        reasons += [f"{unread} could not be read or processed"] * bool(unread)
        excluded = f"{len(failing) + unread} of the {scans + unread} scans"
        yield (
            f"Excluded were {excluded}: {_listed(reasons)}." if reasons else "No scan was excluded."
        )
    if any(row["p"] for row in groups):
        yield (
            "Groups were compared by Welch's t-test on the logarithms, with the animal as the "
            "unit, and p was adjusted for the number of tests by Holm's method."
        )
        if any(row["undetected"] for row in groups):
            yield (
                "Where an animal's interval included zero, its value was taken as no less than "
                "the median standard error of such scans."
            )
    elif groups:
        yield "Groups are given by their geometric means, and were not tested."


def versions() -> dict[str, str]:
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {
        "mcfmt": f"{mcfmt.__version__} (physics {PHYSICS_VERSION})",
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: found.version for name, found in installed.items() if found},
    }


def written(account: Account, outcome: Iterable[str] = ()) -> tuple[str, list[str]]:
    """The paragraph, and its references in order."""
    known = versions()
    libraries = [
        f"{name} {known[name.lower()]}{' [@snakemake]' * (name == 'Snakemake')}"
        for name in ("Numba", "NumPy", "SciPy", "Snakemake")
        if name.lower() in known
    ]
    software = _listed([f"Python {platform.python_version()}", *libraries])
    ending = f"The software was mcfmt {mcfmt.__version__}, with {software}."
    text = " ".join([*account.sentences, *outcome, ending])
    cited = list(dict.fromkeys(re.findall(r"\[@(\w+)\]", text)))
    text = re.sub(r"\[@(\w+)\]", lambda found: f"[{cited.index(found[1]) + 1}]", text)
    return text, [_PAPERS[key] for key in cited]
