"""The workflow itself: the schedule model against unequal workers, and the cost of planning."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

CONFIG = Path(__file__).resolve().parents[1] / "config"


def run(name: str, changes: dict, folder: str, *options: str) -> float:
    study = Path(folder, "study.yaml")
    study.write_text(yaml.safe_dump(yaml.safe_load((CONFIG / name).read_text()) | changes))
    start = time.perf_counter()
    command = [sys.executable, "-m", "mcfmt", "run", study, "--out", folder, *options]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def balance(strategy: str) -> dict[tuple[str, str], float]:
    """One worker has the vectorised lanes, and the other the several times slower scalar walk."""
    changes = {"dispatch": strategy, "workers": [{"device": "cpu"}, {"device": "scalar"}]}
    target = "results/small/tables/load_balance.csv"
    with tempfile.TemporaryDirectory() as folder:
        run("small.yaml", changes | {"photons": 120_000}, folder, target)
        rows = csv.DictReader(Path(folder, target).read_text().splitlines())
        return {(row["strategy"], row["basis"]): float(row["seconds"]) for row in rows}


def dry_run(times: int) -> float:
    """The phantom with `times` × 319 optodes, in both cases, for the model and for the data."""
    study = yaml.safe_load((CONFIG / "config.yaml").read_text())
    for role in ("sources", "detectors"):
        study[role][0]["grid"]["count"][1] *= times
    with tempfile.TemporaryDirectory() as folder:
        return run("config.yaml", study, folder, "--dry-run")


def main() -> None:
    runs = {strategy: balance(strategy) for strategy in ("equal", "proportional")}
    print("| Strategy | Measured (s) | Modelled from the other run (s) |\n|---|---|---|")
    for own, other in zip(runs, reversed(runs), strict=True):
        print(f"| {own} | {runs[own][own, 'measured']:.2f} | {runs[other][own, 'modelled']:.2f} |")
    small, large = dry_run(1), dry_run(10)
    print(f"\nDry run, measured: {small:.1f} s for 319 optodes, and {large:.1f} s for 3,190")


if __name__ == "__main__":
    main()
