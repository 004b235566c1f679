from mcfmt.study import scores
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    scores.tabulate_yields(job.input.images, job.params.study, job.output)
