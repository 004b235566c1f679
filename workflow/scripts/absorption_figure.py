from pathlib import Path

from mcfmt.jobs.job import running
from mcfmt.pipeline.checking import save_marked
from mcfmt.pipeline.drawing import draw_absorption
from mcfmt.report.dye_image import read_map

with running(snakemake) as job:
    used, (mua, _) = job.settings, job.load("mua", lambda path: read_map(Path(path)))
    anatomy = job.load("anatomy").without(used.ignored)
    save_marked(job, draw_absorption(anatomy, mua, used.region, used.title, used.traced))
