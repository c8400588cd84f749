"""The `fieldmark` command."""

import errno
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer
from typer import Option

from fieldmark.core.errors import InputError

COMMANDS = {
    "demo": "",
    "label": "survey.db photos",
    "train": "photos -o model.fieldmark",
    "predict": "model.fieldmark new-photos -o answers.csv",
    "counts": "answers.csv --by day",
    "evaluate": "model.fieldmark test-photos --report report.html",
    "explain": "model.fieldmark photo.jpg -o why.png",
    "guide": "model.fieldmark -o guide.html",
    "search": "photo.jpg --in photos -o alike.png",
    "discover": "photos --model model.fieldmark -o parts",
    "name": "model.fieldmark 3=bill",
    "check": "photos",
    "serve": "model.fieldmark",
    "export": "model.fieldmark -o model.onnx",
    "info": "model.fieldmark",
    "methods": "",
}
"""In the order of `--help`, with an example's arguments. Each is the function of that name in the file of that name."""

app = typer.Typer(
    help="Tell look-alike categories apart from a few photos per class, and see which parts decided.",
    epilog="Start with 'demo' to see it work, 'label' if your photos have no labels, or 'train' if they have. "
    "'fieldmark COMMAND --help' gives a command's options and an example.",
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("fieldmark", version("fieldmark"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


for _name, _example in COMMANDS.items():
    _command = getattr(import_module(f"fieldmark.cli.commands.{_name}"), _name)
    app.command(epilog=_example and f"Example: fieldmark {_name} {_example}")(_command)


def _cure(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "make room"
    # Windows reports a file that another program holds open as a lack of permission; a network share, as busy.
    if error.errno in (errno.EACCES, errno.EBUSY) and os.path.isfile(error.filename or ""):  # noqa: PTH113
        return "if it is open in Excel or another program, close it and run this again; or else check its permissions"
    return "check its path and permissions"


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. Input that cannot be used gets one line.

    Without `arguments`, Typer reads the process's own, and on Windows expands wildcards as other shells do.
    """
    try:
        return app(arguments, prog_name="fieldmark", standalone_mode=False) or 0
    except InputError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message()} See --help."
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        message = f"{error.filename or 'A file'} cannot be used: {error.strerror or error}; {_cure(error)}."
    except MemoryError:
        message = "There is not enough memory; use fewer photos, fewer --jobs or smaller settings."
    print("Error:", *message.split(), file=sys.stderr)
    return 2


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports leave many objects and no garbage. Searching them all, on the way in and out, is a third of a short run.
    gc.set_threshold(20_000, 10, 100)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or Typer searches every package for them
    status = run(None if sys.argv[1:] else ["--help"])
    gc.freeze()
    sys.exit(status)
