from itertools import product
from pathlib import Path

from mcfmt.analysis.checks import Check, without_symptoms
from mcfmt.io.formats.calibration import read_scale
from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.findings import Findings, checks_of_image, of_reference, tabulate_checks
from mcfmt.pipeline.quantifying import absorption_of, read_reference_checks

with running(snakemake) as job:
    used = job.settings
    subjects = list(product(used.cases, used.methods))
    findings = list(zip(subjects, job.load_each("findings", Findings.read), strict=True))
    references = dict(zip(subjects, job.paths("references"), strict=False))
    stated, noise = dict(zip(used.cases, used.scales, strict=True)), iter(job.paths("noise"))

    further = []
    for image in loading.each_scored(job):
        subject = image.case, image.method
        scale = read_scale(references[subject]) if references else stated[image.case]
        table = Path(next(noise)) if image.method in used.folders else None
        absorption = absorption_of(scale, used.is_calibrated)
        further.append((subject, checks_of_image(image, table, absorption)))
    for (case, method), path in references.items():
        poses = used.reference_poses.get(case, [])
        of_fit = without_symptoms(poses, read_reference_checks(path))
        further.append(((case, method), of_reference(poses * (method == used.methods[0]) + of_fit)))
    if used.mc2:
        untested = Check("photons", "untested", "MCX's files lack their noise")
        further += [((case, "mc"), [untested]) for case in used.cases]
    job.save(
        *tabulate_checks(used.poses, findings, further, len(used.methods), bool(used.luminescence))
    )
