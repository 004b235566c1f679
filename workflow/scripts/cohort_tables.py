from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.cohort import tabulate_cohort

with running(snakemake) as job:
    job.save(*tabulate_cohort(job.load("amounts", Path), job.settings.design))
