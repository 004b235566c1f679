"""Keys of a study that makes an image."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mcfmt.analysis.rehearsal import Draw
from mcfmt.data.noise import Noise
from mcfmt.data.signature import MOST_DYES
from mcfmt.data.uncertain import ATLAS_ERROR, EXACT, MOST_REGIONS, Uncertain
from mcfmt.errors import InputError
from mcfmt.scene.presets import organs
from mcfmt.study.schedule import Strategy
from mcfmt.study.schema.amounts import Groups, Place
from mcfmt.study.schema.amounts import Uncertain as UncertainKeys
from mcfmt.study.schema.anatomy import Box, Shape
from mcfmt.study.schema.base import (
    Count,
    FolderName,
    NonNegative,
    Photons,
    Positive,
    Section,
)
from mcfmt.study.schema.body import Body, Dye, Tissue
from mcfmt.study.schema.cases import BODY_FOLDER, PARTS, Subject
from mcfmt.study.schema.common import Common, GpuModel
from mcfmt.study.schema.data import Calibration, Data, Dilution, Simulated
from mcfmt.study.schema.dyes import Band, Component
from mcfmt.study.schema.gallery import Gallery
from mcfmt.study.schema.inversion import Inversion, RegionFit
from mcfmt.study.schema.luminescence import Luminescence
from mcfmt.study.schema.optodes import Detectors, Sources

Method = Literal["mc", "fem", "mc_blind"]
_RESERVED_FOLDERS = re.compile(f"dispatch|figures|logs|tables|{BODY_FOLDER}", re.I)


class Region(Section):
    box: Box | None = None
    """The part of the body to reconstruct; by default, all of it."""
    binning: Count = 1
    """The anatomy's voxels along each side of one reconstructed voxel. With a `ct`, `skin`,
    `outline` or `atlas` the default is as many as make 1 mm in a mouse."""


class Mc2(Section):
    sources: str
    """Each source's .mc2 file below `data_dir`. `{name}` stands for its name, `{case}` for the
    case's."""
    detectors: str
    """Likewise for each detector, simulated as a source with its area and its aperture."""
    gate_width: Positive | Literal["fluence"]
    """MCX's `Dt` in ns, by which its default output is divided; or `fluence` for that output."""

    @property
    def to_fluence(self) -> float:
        return 1 if isinstance(self.gate_width, str) else self.gate_width * 1e-9


class Target(Section):
    tissues: Annotated[list[str], Field(min_length=1)]
    """The tissues in which the target truly lies."""
    within: Shape | None = None
    """Where its yield is summed and its centre sought; by default, the whole region."""


class Worker(Section):
    count: Count = 1
    """How many such workers there are."""
    power: Positive | None = None
    """Its speed in any unit. Without it, a short calibration measures it."""
    gpu_model: GpuModel | None = None
    """The GPU to ask the cluster for, in place of the study's."""
    device: Literal["auto", "cpu", "cuda", "scalar"] | None = None
    """In place of the study's. `scalar` is the slow one-photon-at-a-time walk on the CPU."""
    threads: Count = 1
    """Its CPU threads."""


class Study(Body, Common):
    kind: Literal["tomography"] = "tomography"
    """A study that makes an image. The other kinds are `prediction`, `accuracy`, `two_step` and
    `quel`."""
    methods: Annotated[list[Method], Field(min_length=1)] = Field(["mc"])
    """Models of light to reconstruct with: Monte Carlo, diffusion, or Monte Carlo without the
    `inclusions`."""
    inclusions: list[str] = Field(default_factory=list)
    """Tissues that `fem` and `mc_blind` do not know. The nearest other tissue takes their place."""
    mesh_size: Positive = 1.0
    """The largest edge of `fem`'s cells, rounded down to whole voxels."""
    rel_error: Annotated[Positive, Field(le=0.5)] | None = None
    """Stop each Green's function once ∫ stderr dV / ∫ fluence dV over the region is this small.
    `photons` is then the cap."""
    dispatch: Strategy = "dynamic"
    """`dynamic` makes each `block` of Green's functions a job. The others make one job for each of
    the `workers`, over an equal range of functions or one in proportion to its power."""
    block: Count | None = None
    """For `dynamic`, the Green's functions in a job; by default an eighth of the sources, or of the
    detectors, rounded up."""
    workers: list[Worker] = Field(default_factory=list)
    """For `equal` and `proportional`; by default this machine's GPUs or, without any, its cores."""
    compare_with_paper: bool = False
    """Put the values of Quan et al. beside ours. The cases must be case1 and case2."""
    photons: Photons | None = None
    """Photons for each Green's function. By default each gets [as many as the answer
    needs](study.md#photons); with `rel_error`, and for simulated data, 100,000."""
    paper_photons: Photons | None = None
    """What `paper_counts` restores."""
    variance_reduction: bool = True
    """Split photons and play roulette by weight windows. It changes noise and time, not means."""
    scattering: Literal["condensed", "exact"] = "condensed"
    """Fewer, wider deflections once the light is diffuse, or all. Means differ by under 1%."""
    roulette: Annotated[NonNegative, Field(le=0.1)] = 1e-4
    """Without `variance_reduction`, the weight below which a photon plays roulette."""
    reuse: FolderName | None = None
    """An earlier study in this working folder whose Green's functions serve this one too. Its
    body, optodes, region, photons and seed must be the same."""
    mc2: Mc2 | None = None
    """Take the Green's functions of the method `mc` from MCX's output, on the anatomy's voxels."""
    tissue_table: str | None = None
    """A table of tissues below `data_dir`. What `tissues` gives takes precedence."""
    dye: Dye | None = None
    """The dye's properties; needed where a tissue has a `concentration`."""
    dyes: (
        Annotated[dict[FolderName, Component], Field(min_length=2, max_length=MOST_DYES)] | None
    ) = None
    """In place of `dye`: several, to be told apart. See [Several dyes](dyes.md)."""
    luminescence: Luminescence | None = None
    """In place of `sources` and a dye: the body makes its own light. See
    [Bioluminescence](bioluminescence.md)."""
    bands: dict[str, Band] | None = None
    """What differs from the study's optics in a band of the dyes' spectra, or the luciferase's."""
    cases: dict[FolderName, Subject] = Field({"main": Subject()}, min_length=1)
    """Animals, days or variants of the tissues, each reconstructed on its own."""
    cohort: str | None = None
    """A table of cases below `data_dir`, with the columns `case` and `measurements`, and as needed
    `anatomy`, `sources`, `detectors`, `cameras`, `baseline`, `mask`, `animal`, `group` and `day`.
    What `cases` gives takes precedence."""
    sources: list[Sources] = Field(default_factory=list)
    """Groups of sources. Where every case has its own places, this gives only their kind."""
    detectors: list[Detectors] = Field(default_factory=list)
    """Groups of detectors; none if the measurements come from `cameras`."""
    region: Region = Region()
    """The grid on which fluence is tallied and dye is sought."""
    measurements: Data
    """The fluorescence data, or the luminescence."""
    synthetic: bool = False
    """The files under `measurements` hold simulated data, and the results are labelled so."""
    reconstruction: Inversion = Inversion()
    """How the image is computed."""
    amounts: dict[str, Place] = Field(default_factory=dict, max_length=MOST_REGIONS)
    """Regions, by name, in which to measure the dye, with intervals."""
    dose_nmol: Positive | None = None
    """The dye that each animal was given, for [%ID/g](amounts.md#totals)."""
    groups: Groups = Groups()
    """How a cohort's [groups are compared](cohorts.md#groups)."""
    uncertain: UncertainKeys | None = None
    """What is not known of the body and the instrument. It is fitted, and counts in intervals."""
    region_fit: RegionFit | None = None
    """Also fit one yield to each of these regions."""
    calibration: Calibration | None = None
    """Also give the image in µmol/L, and amounts in pmol."""
    dilution: Dilution | None = None
    """The cases are [a dilution series](amounts.md#calibration), which gives a calibration."""
    targets: dict[str, Target] = Field(default_factory=dict)
    """Known objects, by name, against which the image is scored. The solver never sees them."""
    backdrop: str | None = None
    """A NIfTI, NRRD, MetaImage or DICOM scan below `data_dir`, drawn under the yield; by default
    the `ct`."""
    gallery: Gallery | None = None
    """[The figure for a paper](report.md#a-figure-for-a-paper). With regions and a CT or a
    `backdrop`, it is drawn without this key."""

    @property
    def is_cohort(self) -> bool:
        """Whether its cases differ in more than their tissues."""
        return bool(self.cohort) or any(case.given(*PARTS) for case in self.cases.values())

    def of(self, name: str) -> "Study":
        """The study of this case alone."""
        case = self.cases[name]
        own = {part: getattr(case, part) for part in case.given(*PARTS)}
        return self.model_copy(update=own | {"cases": {name: case}})

    @property
    def has_regions(self) -> bool:
        return any(self.of(case).amounts for case in self.cases)

    @property
    def has_ratios(self) -> bool:
        return any(len(self.of(case).amounts) > 1 for case in self.cases)

    @property
    def doses(self) -> dict[str, float]:
        """In nmol, by case: its own, or else the one that its animal has, or else the study's.

        A case has none if its animal has several.
        """

        def dose_of(case: Subject) -> float | None:
            if case.dose_nmol is not None:
                return case.dose_nmol
            scans = (
                own for own in self.cases.values() if case.animal and own.animal == case.animal
            )
            given = {own.dose_nmol for own in scans} - {None} or {self.dose_nmol}
            return given.pop() if len(given) == 1 else None

        return {name: dose for name, case in self.cases.items() if (dose := dose_of(case))}

    @property
    def group_names(self) -> list[str]:
        return list(dict.fromkeys(case.group for case in self.cases.values() if case.group))

    def known_tissues(self) -> list[str]:
        names = (tissue for case in self.cases for tissue in self.of(case).tissue_names())
        return list(dict.fromkeys([*self.tissue_names(), *names]))

    @property
    def uses_atlas(self) -> bool:
        return any((case.anatomy or self.anatomy).places_atlas for case in self.cases.values())

    def lacks_optics(self, name: str) -> bool:
        given = (case.tissues.get(name, Tissue()) for case in self.cases.values())
        return super().lacks_optics(name) and not all(own.is_complete for own in given)

    @property
    def photons_to_trace(self) -> int:
        return (self.paper_photons if self.paper_counts else None) or self.photons or 100_000

    @property
    def adapts_photons(self) -> bool:
        return not (self.photons or self.rel_error or self.paper_counts)

    @property
    def needs_excitation(self) -> bool:
        """Whether a key asks for the Born ratio."""
        return bool(self.reconstruction.born or (self.region_fit and self.region_fit.born))

    @property
    def uses_excitation(self) -> bool:
        """Whether the Born ratio is taken of a scan that has the excitation."""
        return self.needs_excitation or (self.reconstruction.born is None and not self.mc2)

    @property
    def has_reference(self) -> bool:
        return bool(self.calibration and self.calibration.concentrations)

    @property
    def fits_body(self) -> bool:
        asked = self.amounts or self.uncertain or self.dyes or self.reconstruction.lifetime
        return bool(asked or self.luminescence) or self.has_reference

    @property
    def uncertainty(self) -> Uncertain:
        """`uncertain`, with a value for each key that it leaves out."""
        return self.uncertainty_of(has_regions=bool(self.amounts))

    def uncertainty_of(self, *, has_regions: bool) -> Uncertain:
        usual = EXACT if self.measurements.simulated else Uncertain()
        # Without regions all dye would count as background, and be taken out of the image.
        usual = usual if has_regions else replace(usual, background=False)
        # Pixels do not shift one by one, and a matt skin would be taken for one with less loss.
        usual = replace(usual, optodes=0.0, skin=False) if self.measurements.cameras else usual
        usual = replace(usual, leakage=False) if self.luminescence else usual
        layers = [self.tissues, *(case.tissues for case in self.cases.values())]
        used = [layer[name] for layer in layers for name in self.tissue_names() if name in layer]
        if any(tissue.preset for tissue in used):
            usual = replace(usual, optics=organs.UNCERTAINTY)
        if self.anatomy.atlas and not self.measurements.simulated:
            usual = replace(usual, organs=ATLAS_ERROR)
        return replace(usual, **(self.uncertain or UncertainKeys()).model_dump(exclude_none=True))

    @property
    def is_timed(self) -> bool:
        dyes = (self.dyes or {}).values()
        return bool(self.reconstruction.lifetime or any(dye.lifetime for dye in dyes))

    @property
    def band_names(self) -> list[str]:
        spectra = (dye.spectrum or () for dye in (self.dyes or {}).values())
        return list(dict.fromkeys(band for spectrum in spectra for band in spectrum))

    @property
    def least_noise(self) -> Noise | None:
        if noise := self.reconstruction.noise:
            return noise.stated()
        simulated = self.measurements.simulated
        return simulated.instrument().noise if simulated and simulated.power else None

    @property
    def is_calibrated(self) -> bool:
        return bool(self.measurements.calibrated or self.measurements.simulated)

    @property
    def draw(self) -> Draw | None:
        """How the body of simulated data departs from the stated one."""
        keys, simulated = self.uncertainty, self.measurements.simulated
        if self.fits_body and simulated and simulated.drawn and (keys.optics or keys.optodes):
            return Draw(keys.optics, keys.optodes, self.seed)
        return None

    @property
    def tallies_exits(self) -> bool:
        """With measured data always, so that trying the Born ratio traces no photons."""
        simulated = self.measurements.simulated
        return not simulated or self.uses_excitation or bool(simulated.leakage)

    def mentions(self) -> dict[str, Iterable[str]]:
        regions = self.region_fit.regions if self.region_fit else {}
        simulated = self.measurements.simulated or Simulated()
        background = simulated.background
        return {
            **super().mentions(),
            "inclusions": self.inclusions,
            "calibration.concentrations": (self.calibration and self.calibration.concentrations)
            or (),
            **{f"region_fit.regions.{name}": tissues for name, tissues in regions.items()},
            **{f"amounts.{name}.tissues": own.tissues or () for name, own in self.amounts.items()},
            "measurements.simulated.background": background if isinstance(background, dict) else (),
            "measurements.simulated.lifetimes": simulated.lifetimes or (),
            **{
                f"measurements.simulated.yields.{k}": v for k, v in (simulated.yields or {}).items()
            },
            **{f"bands.{name}.tissues": band.tissues for name, band in (self.bands or {}).items()},
            **{f"cases.{name}.tissues": case.tissues for name, case in self.cases.items()},
            **{
                f"cases.{name}.amounts.{region}.tissues": place.tissues or ()
                for name, case in self.cases.items()
                for region, place in (case.amounts or {}).items()
            },
            **{f"targets.{name}.tissues": target.tissues for name, target in self.targets.items()},
        }

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if reserved := [name for name in self.cases if _RESERVED_FOLDERS.fullmatch(name)]:
            raise InputError(f"cases: {reserved[0]!r} names a folder of results; rename the case")
        if self.compare_with_paper and not set(self.cases) <= {"case1", "case2"}:
            raise InputError("compare_with_paper: the paper has only case1 and case2; remove it")
        if self.paper_counts and self.paper_photons is None:
            raise InputError("paper_counts: this study has no paper_photons; set photons instead")
        if len(set(self.methods)) < len(self.methods):
            raise InputError("methods: one is listed twice; remove it")
        if set(self.inclusions) == set(self.tissue_names()):
            raise InputError("inclusions: no tissue is left to take their place; list fewer")
        if len({worker.power is None for worker in self.workers}) > 1:
            raise InputError("workers: give a power to all of them, or to none")
        each = [self.of(case) for case in self.cases]
        shown = self.gallery and self.gallery.region
        if shown and not any(shown in own.amounts for own in each):
            raise InputError(f"gallery.region: there is no {shown}; give a region under amounts")
        scans = [own.measurements for own in each]
        if not (self.luminescence or all(own.sources for own in each)):
            raise InputError("sources: missing; add it, or luminescence")
        if any(bool(own.detectors) == bool(own.measurements.cameras) for own in each):
            raise InputError(
                "detectors: give either these, or cameras or living_image under measurements"
            )
        if (
            len({(bool(scan.simulated), bool(scan.simulated or scan.calibrated)) for scan in scans})
            > 1
        ):
            raise InputError(
                "cases: only some are simulated, or calibrated, so they cannot be compared; give "
                "all the same kind of measurements"
            )
        if self.backdrop and any(case.anatomy for case in self.cases.values()):
            raise InputError("backdrop: it shows one body, and the cases have their own; remove it")
        if self.has_reference and any(case.anatomy for case in self.cases.values()):
            raise InputError(
                "calibration: the cases have their own anatomies, so the reference has none; run "
                "it as a study of its own, and name its calibration.json here"
            )
        if self.reuse == self.name:
            raise InputError("reuse: names this study itself; give the new one another name")
        if self.mc2 and self.needs_excitation:
            raise InputError("mc2: these files lack the excitation at the detectors; remove born")
        if self.mc2 and "mc" not in self.methods:
            raise InputError("mc2: only the method mc uses it; add that to methods")
        return self
