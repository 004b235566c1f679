from mcfmt.jobs.job import running
from mcfmt.pipeline.workbook import workbook_of

with running(snakemake) as job:
    job.save(workbook_of(job.paths("tables"), job.folder))
