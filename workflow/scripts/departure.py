from mcfmt.study import pictures
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    pictures.draw_departure(job.input, job.params.study, job.output)
