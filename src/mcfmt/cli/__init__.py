"""The `mcfmt` command. Each subcommand imports what it needs, to keep start-up short."""

import logging
import signal
from typing import Annotated

import typer

import mcfmt
from mcfmt.cli import forward, studies
from mcfmt.jobs.console import exit_on_bad_input, once_each
from mcfmt.progress import to_stderr

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    help="Fluorescence molecular tomography by Monte Carlo.",
)
app.command()(studies.init)
app.command()(studies.check)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    studies.run
)
for command in (studies.show, forward.simulate, forward.seeds, forward.replay, forward.devices):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mcfmt {mcfmt.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _interrupted(*_: object) -> None:
    to_stderr("interrupted: this run is not saved, and files from before are as they were")
    raise SystemExit(130)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.root.handlers[0].addFilter(once_each())
    logging.getLogger("mcfmt").setLevel(logging.INFO)
    signal.signal(signal.SIGINT, _interrupted)
    with exit_on_bad_input():
        app()
