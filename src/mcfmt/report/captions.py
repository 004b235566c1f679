"""What each figure and table shows, in the order of reading."""

# By the start of a file's name; the first match counts.
CAPTIONS = {
    "cohort": "Each scan's value and 95% interval, by group and day, in the quantity in which "
    "the groups are compared. A scan that failed its checks is a cross on the axis, and counts in "
    "no mean.",
    "gallery": "For a paper: what lies above the background, over each scan's own anatomy and on "
    "one scale. It is interpolated between voxels. All have one λ, whose blur lowers their peaks, "
    "so take amounts from the table. The key `gallery` chooses the slice and the windows.",
    "amounts": "Each region's amount above the background, its 95% interval and its centroid. "
    "`least` is the amount that this scan would tell from zero 19 times in 20.",
    "ratios": "The concentration in `region` over that in `over`, each with its background, with "
    "its 95% interval. An error that both share cancels.",
    "groups": "Each group's geometric mean over the reference group's, with its 95% interval, by "
    "Welch's test with the animal as the unit. Scans that failed count for nothing.",
    "animals": "Each animal's value on each day, and its `change`: that over its first day's.",
    "prism": "The animals' values with a column each, to paste into a grouped table of Prism.",
    "linearity": "Each scan of the dilution series against its known dye, and against the line.",
    "calibration": "The line through the dilution series. `factor` is the amount of 1 pmol, "
    "`least` the limit of detection, and `most` the top of the linear range.",
    "dilution": "Each scan of the series. `recovery` is its dye by the line, over the known.",
    "detection_limit": "The amount in one voxel that this rig would tell from zero 19 times in 20, "
    "above this background. A region's own `least` allows for a wider lump in an unknown place.",
    "checks": "Whether to believe the results.",
    "body_": "The tissues, optodes and regions as they are modelled, over the CT if there is one. "
    "The labels are in the case's labels.nii.gz. To mend them, give a copy as `anatomy.corrected`.",
    "outlines": "The body's outline over the frames. The light should end at it.",
    "comparison": "Truth, where known, and each method's image, on one colour scale.",
    "overlay": "The image above a tenth of its peak, over the anatomy.",
    "slices": "Three slices through the first target or, without one, the brightest voxel.",
    "lifetime": "The yield, and the lifetime where the yield stands out. The image blurs "
    "neighbours' lifetimes together, so take numbers from the table of amounts.",
    "dyes_": "Each dye's own image, through its brightest voxel and on its own scale.",
    "deviation": "The image, and how far the data's errors move it. Its blur is not counted.",
    "prediction": "The data beside what is predicted. Where a body is fitted, each residual is "
    "that of a pair as the others predict it, and a trend in them shows an error of the model.",
    "predicted_": "What this camera collects, as a share of each source's photons. `pixel_noise` "
    "is a pixel's relative Monte Carlo error. The frames are in frames/, as TIFF.",
    "sensitivity": "The data's response to each voxel, relative to the largest.",
    "lcurve": "The L-curve with the chosen λ, and its curvature.",
    "departure": "Diffusion's fluence over Monte Carlo's, for all sources together. Blank where "
    "Monte Carlo's own error exceeds 10%.",
    "linear_fit": "True concentration regressed on each target's reconstructed yield.",
    "table2": "Our fits beside those quoted from Quan et al. Ours are from simulated data, so "
    "they are no evidence about that paper's experiment.",
    "recovery": "What linearity hides: recovered over true yield, and the error of position.",
    "targets": "The image's integral over each target, and its half-maximum centroid.",
    "tissues": "The image's mean and sum in each tissue. They hold its blur, so they are no "
    "amounts: for those, use `amounts`.",
    "region_fit": "One yield fitted to each region, with the error that the pairs' scatter alone "
    "implies. For an interval, use `amounts`.",
    "concentration": "`factor` is the image's value for 1 µmol/L. For pmol, use `amounts`.",
    "fitted_absorption": "μa as the anatomy and its tissues state it, and as "
    "fitted. The fit blurs what the anatomy lacks, and tells little where little light passes. "
    "What it leaves uncertain counts in the intervals.",
    "fitted_optics": "Each tissue's μa and μs′ in 1/mm, fitted and stated: at the excitation "
    "or, without one, at the wavelength that was traced.",
    "fitted_background": "The background, the leakage, and the noise that the residuals show.",
    "fitted_optodes": "Each optode's gain and shift, as the excitation shows them.",
    "wild_pairs": "The pairs that disagree with the rest, and were left out.",
    "left_out": "The pairs that were not used, and why.",
    "noise": "The standard deviation that Monte Carlo noise adds to each target's integral.",
    "sweep": "The targets' positions at each λ, from the data and from simulated uniform dye.",
    "optodes": "Where each optode ended up on the surface.",
    "speedup": "Speed against the scalar walk on one core. The paper's rows are against tMCimg, "
    "at its own photon count.",
    "load_balance": "Time for the model's Green's functions under each way of sharing them out.",
    "times": "Time against the number of devices. The panels differ in their photon counts.",
    "rates": "Photons per millisecond against the number of devices.",
    "probe": "Left: what each fibre collects. Right: the farthest fibre's relative error.",
    "dose": "One run, topped up to each photon count, with the sensor's running error.",
    "reflectance": "One run, topped up to each photon count, with the error in the marked gate.",
    "accuracy": "Each sensor's reading and history-by-history error, at each photon count.",
    "counts": "Photons that reach each detector when only the stored seeds are traced.",
    "profiles": "Replay beside direct simulation with other seeds, ± 1 standard error.",
    "tpsf": "The same against time, ± 1 standard error.",
    "two_step": "Light through the region of interest, by the published estimator (replay) and "
    "the unbiased one (corrected). The speed-up is the latter's, measured at equal error.",
    "quel.": "Measured by QUEL Imaging, beside their own simulation (quoted) and ours (modelled), "
    "each over its series' brightest phantom.",
    "quel_errors": "The largest distance of each series from its measurements, over its brightest: "
    "QUEL's simulation, ours, ours over less of the face, and ours with the lens's cone traced.",
    "seeds_kept": "The stored seeds that reach the region of interest again in each medium.",
}

# The starts of the files' names under each heading of the evidence. The last takes all others.
TOPICS = {
    "Measured against predicted": ("prediction", "outlines"),
    "The fitted body and instrument": ("body_", "fitted_"),
    "Sensitivity and noise": ("detection_limit", "sensitivity", "deviation", "noise"),
    "What was left out": ("left_out", "wild_pairs"),
    "Figures and tables": ("",),
}


def topic_of(name: str) -> str:
    return next(topic for topic, starts in TOPICS.items() if name.startswith(starts))


def caption_of(name: str) -> str:
    return next((text for start, text in CAPTIONS.items() if name.startswith(start)), "")


def place_of(name: str) -> int:
    """A file without a caption comes last."""
    return next((k for k, start in enumerate(CAPTIONS) if name.startswith(start)), len(CAPTIONS))
