from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.drawing import draw_image
from mcfmt.pipeline.findings import Findings

with running(snakemake) as job:
    used, pairs = job.settings, job.load("findings", Findings.read).pairs
    scored, curve = loading.scored(job), job.load("curve")
    save_marked(job, *draw_image(scored, curve, pairs, used.backdrop or None, used.name))
