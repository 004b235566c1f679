from mcfmt.study import imaging
from mcfmt.study.console import script_job

with script_job(snakemake) as job:
    imaging.reconstruct_image(job.input, job.params.settings, job.params.lps, job.output)
