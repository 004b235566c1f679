from mcfmt.study import two_step_results
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    two_step_results.draw(job.input, job.params.study, job.output)
