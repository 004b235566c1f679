if study.measurements.simulated:

    rule simulate_measurements:
        input:
            anatomy=ANATOMY,
            jacobian=f"{RESULTS}/{{case}}/data/jacobian.h5",
        output:
            f"{RESULTS}/{{case}}/measurements.h5",
        log:
            f"{LOGS}/{{case}}/measurements.log",
        resources:
            **algebra_resources(),
        params:
            study=plan.keys("seed", "dye", "measurements"),
        run:
            with job_log(log[0]):
                imaging.simulate_measurements(plan, wildcards.case, input.jacobian, output[0])

else:

    rule import_measurements:
        input:
            scan_files(study.measurements),
            plan.optode_files(),
        output:
            f"{RESULTS}/{{case}}/measurements.h5",
            f"{RESULTS}/tables/left_out_{{case}}.csv",
        log:
            f"{LOGS}/{{case}}/measurements.log",
        localrule: True
        params:
            study=optode_keys("measurements"),
            files=stamps(scan_files(study.measurements)),
            excitation=study.needs_excitation,
        run:
            with job_log(log[0]):
                imaging.import_scan(plan, study.measurements, *output)


if study.calibration and not study.calibration.factor:

    rule import_reference:
        input:
            scan_files(study.calibration),
            plan.optode_files(),
        output:
            f"{RESULTS}/reference.h5",
            f"{RESULTS}/tables/left_out_of_reference.csv",
        log:
            f"{LOGS}/reference.log",
        localrule: True
        params:
            study=optode_keys("calibration"),
            files=stamps(scan_files(study.calibration)),
            excitation=study.needs_excitation,
        run:
            with job_log(log[0]):
                imaging.import_scan(plan, study.calibration, *output)
