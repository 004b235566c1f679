from pathlib import Path

from mcfmt.analysis.checks import Check, without_symptoms
from mcfmt.io.formats.calibration import read_scale
from mcfmt.jobs.job import running
from mcfmt.pipeline import loading
from mcfmt.pipeline.checking import checks_of_case, checks_of_image, of_reference
from mcfmt.pipeline.findings import Findings
from mcfmt.pipeline.quantifying import absorption_of, read_reference_checks

with running(snakemake) as job:
    used, case, noise = job.settings, job.wildcards.case, iter(job.paths("noise"))
    findings = zip(used.methods, job.load_each("findings", Findings.read), strict=True)
    later = {method: each.checks for method, each in findings}
    references = dict(zip(used.methods, job.paths("references"), strict=False))
    for image in loading.each_scored(job):
        scale = read_scale(references[image.method]) if references else used.scale
        table = Path(next(noise)) if image.method in used.folders else None
        absorption = absorption_of(scale, used.is_calibrated)
        later[image.method] += checks_of_image(image, table, absorption)
    for method, path in references.items():
        poses = used.reference_poses.get(case, [])
        of_fit = without_symptoms(poses, read_reference_checks(path))
        later[method] += of_reference(poses * (method == used.methods[0]) + of_fit)
    if used.mc2:
        later["mc"].append(Check("photons", "untested", "MCX's files lack their noise"))
    job.save(checks_of_case(case, used.poses[case], later))
