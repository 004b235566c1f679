from mcfmt.study import scores
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    scores.tabulate_sweep(job.input, job.params.study, job.output[0])
