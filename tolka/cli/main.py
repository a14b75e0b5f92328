"""The `tolka` command. Every failure that a user can meet ends here, as one line and an exit code."""

import os
import sys
from pathlib import Path
from typing import NoReturn, get_args

import click

from tolka import __version__
from tolka.cli.evaluate import evaluate
from tolka.cli.finetune import finetune
from tolka.cli.flags import PATH
from tolka.cli.models import models
from tolka.cli.serve import serve
from tolka.cli.translate import translate
from tolka.local.loading import RequestedDevice, is_bundle, locate, pick_device
from tolka.service.errors import InvalidRequestError, SetupError, TolkaError, status_of
from tolka.service.manifest import Precision, precision_for

_INTERRUPTED_EXIT_CODE = 130


@click.command()
@click.argument("model")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--device", type=click.Choice(get_args(RequestedDevice)), default="cpu", show_default=True)
@click.option("--precision", type=click.Choice(get_args(Precision)), help="Default: int8 on cpu, float16 on cuda.")
@click.option("--revision", help="A Hugging Face branch, tag or commit. Default: main.")
def export(
    model: str, folder: Path, device: RequestedDevice, precision: Precision | None, revision: str | None
) -> None:
    """Make a bundle in DIR from a checkpoint folder or a Hugging Face id. Needs no GPU."""
    from tolka.local.export_process import ExportJob

    model = locate(model)
    if is_bundle(model):
        raise InvalidRequestError(f"{model} is already a bundle. Export the checkpoint that it was made from.")
    chosen = pick_device(device, precision, {})[0] if device == "auto" else device
    job = ExportJob(model, str(folder), chosen, precision_for(chosen, precision), revision)
    job.run(lambda line: click.echo(line, err=True))


@click.group(
    commands=[serve, translate, models, export, evaluate, finetune],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="tolka %(version)s")
def tolka() -> None:
    """A self-hosted translation server."""


def main() -> NoReturn:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its failures reach us as exceptions
    try:
        sys.exit(tolka.main(prog_name="tolka", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tolka"
        _fail(InvalidRequestError(f"{error.format_message().rstrip('.')}. See `{command} --help`."))
    except TolkaError as error:
        _fail(error)
    except OSError as error:
        _fail(SetupError(f"{error}."))
    except click.Abort:
        sys.exit(_INTERRUPTED_EXIT_CODE)


def _fail(error: TolkaError) -> NoReturn:
    click.echo(f"tolka: {' '.join(str(error).splitlines())}", err=True)
    sys.exit(status_of(error).exit_code)
