"""The command line. Commands import what they need when they run, so that --help is quick."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from respectra.errors import RespectraError, SettingsError
from respectra_flows.options import with_settings_flags
from respectra_flows.text import one_line

app = typer.Typer(
    help="Maps of spectral reflectance and of the light, from raw frames and hyperspectral cubes.",
    epilog="Exit status: 0 all done, 1 some input failed, 2 the call or the settings are wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        import respectra

        print(f"respectra {respectra.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
@with_settings_flags
def run(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Files, folders or s3://.")],
    **flags: Any,
) -> None:
    """Turn files or folders into stores. Work that is already done is skipped."""
    from respectra.settings import load_settings
    from respectra_flows.running import run_inputs

    raise typer.Exit(0 if run_inputs(inputs, load_settings(flags.pop("config"), **flags)) else 1)


@app.command()
@with_settings_flags
def watch(folder: Annotated[Path, Argument(metavar="DIR")], **flags: Any) -> None:
    """Process a folder's backlog, then each file as it finishes arriving."""
    from respectra.settings import load_settings
    from respectra_flows.watcher import watch_folder

    watch_folder(folder, load_settings(flags.pop("config"), **flags))


@app.command()
def serve(
    config: Annotated[Path, Option(metavar="FILE", help="Holds the schedules.")] = Path(
        "config.toml"
    ),
) -> None:
    """Run the schedules of config.toml as Prefect deployments."""
    from respectra_flows.serving import serve_schedules

    serve_schedules(config)


@app.command()
def refit(
    data: Annotated[Path, Argument(metavar="DATA_DIR")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, the package's.")] = None,
    seed: int = 0,
    only: Annotated[list[str] | None, Option(metavar="PART", help="Refit just this.")] = None,
) -> None:
    """Fit the built-in priors again from the reference data."""
    from respectra.fitting.refit import refit as refit_priors

    from respectra.priors.bundled import FOLDER

    refit_priors(data, out or FOLDER, seed, only)


def main() -> None:
    # Dask owns the cores: a BLAS that starts threads of its own only fights it for them.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        app(prog_name="respectra")
    except (RespectraError, OSError) as error:
        for line in str(error).splitlines():
            print(f"error: {one_line(line)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, SettingsError) else 1)
