from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.gallery import at_one_lambda, draw_gallery

with running(snakemake) as job:
    used, files = job.settings, (at_one_lambda(job), job.paths("anatomies"))
    shown = used.subjects, used.labels, used.gallery, used.simulated
    job.save(draw_gallery(*files, job.load("checks", Path), *shown))
