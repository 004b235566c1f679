from itertools import product
from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.findings import Findings, tabulate_amounts

with running(snakemake) as job:
    used = job.settings
    subjects = list(product(used.cases, used.methods))
    findings = list(zip(subjects, job.load_each("findings", Findings.read), strict=True))
    checks = job.load("checks", Path)
    known = used.labels, used.fluxes, used.doses, used.over
    job.save(*tabulate_amounts(findings, used.name, used.is_calibrated, *known, checks))
