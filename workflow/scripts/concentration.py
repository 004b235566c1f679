from mcfmt.study import amounts
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    amounts.to_concentration(job.input, job.params.study, job.params.lps, job.output)
