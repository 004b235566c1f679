from mcfmt.study import amounts
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    amounts.tabulate_regions(job.input, job.params.study, job.output[0])
