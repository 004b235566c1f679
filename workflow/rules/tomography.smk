# A study that makes an image. {case} is a scan, and {method} a model of light. Cases with one
# {body} share its Jacobians. A {folder} holds the photons of a method, or of simulated data.
#
# uses(…)   what a script takes from the study: attributes of its plan, or functions in `derived`
# files(…)  an input function, from a function of the plan; inputs.smk has the usual ones
# asks      threads, memory, minutes and GPUs, from the study's size

from mcfmt.launch.requests import TomographyRequests
from mcfmt.pipeline import dispatch, gallery, greens
from mcfmt.pipeline import settings as derived
from mcfmt.study.schema.cases import BODY_FOLDER

tomography = RUN.by_kind["tomography"]
study, uses, files = tomography.study, tomography.uses, tomography.files
asks = TomographyRequests(tomography)
SIMULATED = tomography.plan.is_simulated


wildcard_constraints:
    **RUN.constrain(
        case=one_of(study.cases),
        body=f"{one_of(study.cases)}|{BODY_FOLDER}",
        method=one_of(study.methods),
        folder=one_of(tomography.plan.folders),
        block=r"(?:source|detector)_\d+(?:-\d+)?",
        worker=r"\d+",
        dye=one_of(study.dyes or ()),
    ),


include: "inputs.smk"
include: "study_files.smk"
include: "greens.smk"
include: "amounts.smk"
include: "inverse.smk"
include: "colours.smk"
include: "tables.smk"
include: "figures.smk"
include: "first_paper.smk"
include: "contents.smk"
