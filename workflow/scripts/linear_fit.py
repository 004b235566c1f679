from mcfmt.study import pictures, scores
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    scores.tabulate_fits(job.input.images, job.params.study, job.output)
    pictures.draw_fits(job.input.images, job.params.study, job.output)
