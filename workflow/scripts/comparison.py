from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.drawing import draw_comparison

with running(snakemake) as job:
    save_marked(job, draw_comparison(loading.each_scored(job), job.settings.name))
