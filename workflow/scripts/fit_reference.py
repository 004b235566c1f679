from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.quantifying import fit_reference

with running(snakemake) as job:
    used, given = job.settings, loading.scan(job)
    job.save(
        fit_reference(*given, used.concentrations or {}, used.fitting, used.dye, used.instrument)
    )
