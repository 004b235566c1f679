from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.colours import map_lifetime

with running(snakemake) as job:
    used, curve = job.settings, job.load("curve")
    given = loading.scored(job), loading.problem(job, curve), curve
    save_marked(
        job, *map_lifetime(*given, job.load("moments"), job.load("errors"), used.world, used.name)
    )
