from mcfmt.launch.requests import TomographyRequests
from mcfmt.pipeline.recipes import amounts, forward, inverse, results

wire = RUN.by_kind["tomography"]
asks = TomographyRequests(wire)
study = wire.study
LOGS = wire.logs


wildcard_constraints:
    case=one_of(study.cases),
    method=one_of(study.methods),
    folder=one_of(wire.plan.folders),
    role="source|detector",
    number=r"\d+",
    worker=r"\d+",


include: "scene.smk"
include: "greens.smk"
include: "measurements.smk"
include: "amounts.smk"
include: "inverse.smk"
include: "results.smk"
include: "first_paper.smk"
