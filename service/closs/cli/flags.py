"""A command for an operation on a file. Its flags are the operation's query parameters."""

from collections.abc import Callable
from inspect import Parameter, Signature, getdoc
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from closs.cli.run import run
from closs.formats import Format, Option, options_of
from closs.operations.reply import Reply

_FILE = typer.Argument(metavar="FILE", help="CSV, TSV, xlsx or JSON; - for standard input.")
_OUTPUT = typer.Option(
    "--output", "-o", metavar="PATH", help="Write a file: .csv, .xlsx, .json or .svg."
)
_FORMAT = typer.Option("--format", help="By default a table on a terminal, and CSV in a pipe.")
_CHART = typer.Option("--chart", metavar="NAME", help="Which chart to draw as SVG.")
_EPILOG = "A field that is not named takes the column of its own name, if there is one."


def run_command(operation: Callable[[Any], Reply], arguments: list[str]) -> None:
    model = get_type_hints(operation)["request"]
    options = {f"option_{index}": item for index, item in enumerate(options_of(model).items())}

    def command(
        file: str, output: Path | None, format: Format | None, chart: str | None, **flags: Any
    ) -> None:
        query = [] if chart is None else [("chart", chart)]
        for key, given in flags.items():
            texts = [str(given)] if isinstance(given, bool) else given or []
            query += [(options[key][0], text) for text in texts]
        run(operation, model, file, query, output, format)

    annotations = {
        "output": Annotated[Path | None, _OUTPUT],
        "format": Annotated[Format | None, _FORMAT],
        "chart": Annotated[str | None, _CHART],
    } | {key: _flag(name, option) for key, (name, option) in options.items()}
    parameters = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    file = Parameter("file", Parameter.KEYWORD_ONLY, annotation=Annotated[str, _FILE])
    command.__signature__ = Signature([file, *parameters])  # type: ignore[attr-defined]
    command.__annotations__ = {"file": file.annotation, **annotations}

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    settings = {"help_option_names": ["-h", "--help"]}
    app.command(help=getdoc(operation), epilog=_EPILOG, context_settings=settings)(command)
    app(arguments, prog_name=f"closs {operation.__name__}")


def _flag(name: str, option: Option) -> Any:
    flag = "--" + name.replace("_", "-")
    if all(kind.get("type") == "boolean" for kind in option.kinds):
        both = f"{flag}/--no-{flag[2:]}"
        return Annotated[bool | None, typer.Option(both, help=option.description)]
    # Every flag collects its repeats, so that one given twice is refused and not overridden.
    choices = [str(choice) for kind in option.kinds for choice in kind.get("enum", [])]
    metavar = "|".join(choices) if 0 < len(choices) < 5 else "TEXT"
    if option.takes("number", "integer"):
        metavar = "NUMBER"
    elif option.takes("object"):
        metavar = "KEY:VALUE"
    return Annotated[list[str] | None, typer.Option(flag, metavar=metavar, help=option.description)]
