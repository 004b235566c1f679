from mcfmt.study import accuracy_results
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    accuracy_results.draw(job.input, job.params.study, job.output)
