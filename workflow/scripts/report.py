from mcfmt.study import report
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    report.write_report(job.input, job.params.study, job.output[0])
