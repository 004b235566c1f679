from mcfmt.jobs.job import running
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.colours import draw_dyes

with running(snakemake) as job:
    images = dict(zip(job.settings.dyes, job.load_each("images"), strict=True))
    save_marked(job, draw_dyes(images, job.settings.name, job.wildcards.case))
