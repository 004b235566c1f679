from mcfmt.jobs.job import running
from mcfmt.pipeline.drawing import draw_body

with running(snakemake) as job:
    used, anatomy = job.settings, job.load("anatomy")
    job.save(draw_body(anatomy, used.optodes, used.region, used.amounts, used.backdrop, used.title))
