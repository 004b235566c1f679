from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.gallery import draw_gallery

with running(snakemake) as job:
    used, files = job.settings, (job.paths("maps"), job.paths("anatomies"))
    shown = used.subjects, used.labels, used.gallery, used.simulated
    job.save(draw_gallery(*files, job.load("checks", Path), *shown))
