from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.calibration import calibrate_series
from mcfmt.pipeline.findings import Findings

with running(snakemake) as job:
    used = job.settings
    findings = dict(zip(used.cases, job.load_each("findings", Findings.read), strict=True))
    amounts = job.load("amounts", Path)
    job.save(*calibrate_series(findings, amounts, used.instrument, used.name, used.is_calibrated))
