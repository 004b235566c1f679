from mcfmt.jobs.job import running
from mcfmt.pipeline import dispatch, greens
from mcfmt.progress import Progress
from mcfmt.study.schedule import ranges

with running(snakemake) as job:
    used = job.settings
    slot = int(job.wildcards.worker)
    machine = job.machine(used.workers[slot].device, worker=slot, strategy=used.dispatch)
    rates = list(job.load_each("rates", dispatch.read_rates))
    for (body, lists), anatomy in zip(used.lists.items(), job.paths("anatomies"), strict=True):
        powers = dispatch.powers(used.dispatch, used.workers) or [each[body] for each in rates]
        share = [each[k] for each in lists for k in ranges(len(each), powers)[slot]]
        progress = Progress(f"functions of worker {slot}", interval=20)
        greens.update(job, anatomy, share, machine, progress)
    job.confirm()
