from mcfmt.jobs.job import running
from mcfmt.pipeline.inputs import label_files

with running(snakemake) as job:
    anatomy = job.settings.first_anatomy
    job.save(anatomy, *label_files(anatomy, job.settings.world))
