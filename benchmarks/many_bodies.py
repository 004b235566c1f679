"""Run trials on each of several random bodies, side by side."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from mcfmt.report.stored_tables import Row, read_rows
from mcfmt.tables.writing import write_table


def parser_for(description: str, first: int, bodies: int, out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first", type=int, default=first, help="the first body's seed")
    parser.add_argument("--bodies", type=int, default=bodies)
    parser.add_argument("--scans", type=int, help="of each kind, for each body")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--out", type=Path, default=Path(out), help="keeps the photons")
    return parser


def amounts_of(study: Path, name: str) -> list[Row]:
    """Run a study of that `name` on one core, and return the rows of its amounts.csv."""
    command = [sys.executable, "-m", "mcfmt", "run", study.name, "--cores", "1"]
    done = subprocess.run(
        [*command, "--until", "amount_tables"], cwd=study.parent, capture_output=True, check=False
    )
    if done.returncode:
        sys.exit(f"{study}: {done.stderr.decode()}")
    return read_rows(study.parent / "results" / name / "tables/amounts.csv")


def rows_of_all(
    rows_of: Callable[..., list[dict]], columns: Sequence[str], options: argparse.Namespace
) -> list[dict]:
    options.out.mkdir(parents=True, exist_ok=True)
    seeds = range(options.first, options.first + options.bodies)
    with ProcessPoolExecutor(options.processes) as pool:
        rows = [row for own in pool.map(partial(rows_of, options=options), seeds) for row in own]
    write_table(options.out / "regions.csv", columns, rows)
    return rows
