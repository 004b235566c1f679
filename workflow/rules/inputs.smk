# Input functions: which files a rule reads, where that depends on the study.


def filled(pattern, plans, methods=study.methods):
    """The pattern for each case and, if it has one, each method."""
    return [
        pattern.format(case=plan.cases[0], body=plan.body, method=method)
        for plan in plans
        for method in (methods if "{method}" in pattern else [None])
    ]


def every(pattern):
    """For each case of the study, or for the job's own; and for each method."""
    return files(lambda plan: filled(pattern, plan.each()))


def of_body(pattern):
    """The file that the job's case shares with others of its body."""
    return files(lambda plan: pattern.replace("{body}", plan.body))


def traced(pattern):
    """For each body in which photons are traced."""
    return files(lambda plan: expand(pattern, body=plan.traced_bodies))


def if_fitted(then, otherwise):
    """By whether the job's case has its body fitted."""
    return files(
        lambda plan: (then if plan.study.fits_body else otherwise).replace("{body}", plan.body)
    )


def of_first_method(pattern, unfitted=None):
    """For each case, with another pattern for one whose body is not fitted."""

    def named(plan):
        own = pattern if plan.study.fits_body else unfitted or pattern
        return filled(own, [plan], study.methods[:1])[0]

    return files(lambda plan: list(map(named, plan.each())))


# The methods whose photons are ours, and so have a known noise.
TRACED = [method for method in study.methods if method in tomography.plan.folders]
# The operator and the data from which an image is made.
JACOBIANS = "<results>/{case}/{method}/fitted.h5", "<results>/{body}/{method}/jacobian.h5"
DATA = "<results>/{case}/{method}/cleaned.h5", "<results>/{case}/{method}/screened.h5"
IMAGE_JACOBIAN, IMAGE_DATA = if_fitted(*JACOBIANS), if_fitted(*DATA)
REFERENCE = of_body("<results>/{body}/{method}/calibration.json") if study.has_reference else []


def anatomy_of_each_image(plans):
    return [f"<results>/{plan.cases[0]}/anatomy.h5" for plan in plans for method in study.methods]


def dye_maps(plan):
    """Each case's image by the first method: in µmol/L, if all have that."""
    name = "concentration" if all(map(derived.has_concentration, plan.each())) else "yield"
    return filled(f"<results>/{{case}}/{{method}}/{name}.nii.gz", plan.each(), study.methods[:1])


def findings(plan):
    fitted = "<results>/{case}/{method}/fitted.json"
    screened = "<results>/{case}/{method}/screened.json"
    return [
        file
        for each in plan.each()
        for file in filled(fitted if each.study.fits_body else screened, [each])
    ]


def traced_functions(plan, folder):
    """The receipts of the jobs that trace a Jacobian's Green's functions."""
    if study.reuse:
        return []
    if study.dispatch != "dynamic":
        return expand("<results>/dispatch/range_{worker}.done", worker=range(len(asks.workers())))
    blocks = greens.awaited(plan, folder)
    return [f"<results>/{plan.traced_in}/{folder}/greens/{block}.done" for block in blocks]


def measured_powers(plan):
    workers = asks.workers()
    unknown = [] if dispatch.powers(study.dispatch, workers) else range(len(workers))
    return expand("<results>/dispatch/power_{worker}.json", worker=unknown)
