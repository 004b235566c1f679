from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.scoring import map_deviation

with running(snakemake) as job:
    used, curve = job.settings, job.load("curve")
    given = loading.scored(job), loading.problem(job, curve), curve
    save_marked(
        job, *map_deviation(*given, job.load("errors"), used.constraints, used.world, used.name)
    )
