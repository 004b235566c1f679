from mcfmt.data.greens import Factors
from mcfmt.jobs.job import running
from mcfmt.jobs.products import Map
from mcfmt.pipeline import loading
from mcfmt.pipeline.quantifying import Fitted, fit_scan
from mcfmt.pipeline.topping_up import fit_with_enough
from mcfmt.pipeline.unmixing import unmix_scan

with running(snakemake) as job:
    used, (anatomy, optodes, factors, data) = job.settings, loading.scan(job)

    def fit(factors: Factors) -> Fitted:
        given = anatomy, optodes, factors, data, used.amounts, used.fitting
        if used.dyes:
            return unmix_scan(*given, used.dyes, used.bands, used.truth)
        truth = used.truth.get("") if used.dye else None
        return fit_scan(*given, loading.scale(job), truth, used.dilution)

    # On a cluster this job has no GPU.
    results = fit_with_enough(fit, factors, anatomy, optodes, used.adaptive, job.machine("cpu"))
    mua = Map(results.mua, results.factors.excitation.grid, "fitted mua in 1/mm", used.world)
    job.save(*results[1:-1], mua)
