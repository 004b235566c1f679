from itertools import product

from mcfmt.jobs.job import running
from mcfmt.pipeline.checking import tabulate_checks
from mcfmt.pipeline.findings import Findings, tabulate_wild

with running(snakemake) as job:
    used = job.settings
    subjects = product(used.cases, used.methods)
    findings = list(zip(subjects, job.load_each("findings", Findings.read), strict=True))
    job.save(
        tabulate_checks(used.listed, job.paths("checks"), used.failed),
        tabulate_wild(findings, bool(used.luminescence)),
    )
