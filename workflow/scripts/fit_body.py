from mcfmt.jobs.job import running
from mcfmt.jobs.products import Map
from mcfmt.pipeline import loading
from mcfmt.pipeline.quantifying import fit_scan
from mcfmt.pipeline.unmixing import unmix_scan

with running(snakemake) as job:
    used, given = job.settings, loading.scan(job)
    if used.dyes:
        results = unmix_scan(*given, used.amounts, used.fitting, used.dyes, used.bands, used.truth)
    else:
        truth = used.truth.get("") if used.dye else None
        scale = loading.scale(job)
        results = fit_scan(*given, used.amounts, used.fitting, scale, truth, used.dilution)
    mua = Map(results.mua, results.factors.excitation.grid, "fitted mua in 1/mm", used.world)
    job.save(*results[:-1], mua)
