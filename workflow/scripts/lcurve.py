from mcfmt.study import imaging
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    imaging.trace_lcurve(job.input, job.params.settings, job.output[0])
