from mcfmt.jobs.job import running
from mcfmt.pipeline import greens

with running(snakemake) as job:
    greens.update(job, snakemake.input.anatomy, job.settings.functions, job.machine())
    job.confirm()
