from mcfmt.study import speed
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    speed.tabulate(job.params.files, job.input.baseline, job.params.study, job.output)
