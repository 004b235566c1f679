from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.cohort import draw_course

with running(snakemake) as job:
    used = job.settings
    job.save(draw_course(job.load("amounts", Path), used.name, used.is_calibrated, used.design))
