"""The commands. Each imports what it needs when it runs, so that none waits for another's."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from closs.settings import Settings

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    app(prog_name="closs")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"closs {version('closs')}")
        raise typer.Exit


@app.callback()
def closs(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Estimate many Poisson means at once."""


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
) -> None:
    """Start the service. Settings are environment variables that begin with CLOSS_."""
    settings = read_settings()
    from closs.api.server import serve

    serve(settings, host, port)


@app.command()
def worker() -> None:
    """Run jobs from CLOSS_DATABASE_URL, and serve no HTTP."""
    settings = read_settings()
    from closs.jobs.worker import work

    work(settings)


# These two pass their arguments on, since their flags follow from models that are slow to import.
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command(add_help_option=False, context_settings=_PASS_ON)
def estimate(context: typer.Context) -> None:
    """Estimate every unit's mean from a file."""
    from closs.cli.flags import run_command
    from closs.operations.estimate import estimate

    run_command(estimate, context.args)


@app.command(add_help_option=False, context_settings=_PASS_ON)
def forecast(context: typer.Context) -> None:
    """Forecast every unit's count from a file of its history."""
    from closs.cli.flags import run_command
    from closs.operations.forecast import forecast

    run_command(forecast, context.args)


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from closs.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        faults = (
            "".join(f"CLOSS_{str(name).upper()}: " for name in fault["loc"][:1])
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
            if fault["type"] != "default_factory_not_called"
        )
        raise SystemExit("\n".join(f"closs: {fault}" for fault in faults)) from None
