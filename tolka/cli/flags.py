"""Flags that more than one command takes, and the rule that makes a variable of a flag."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from tolka.local.loading import RequestedDevice
from tolka.service.manifest import Precision
from tolka.service.messages import MAX_BEAM_SIZE

Command = TypeVar("Command", bound=Callable[..., Any])

FALLS_SHORT = 9  # the exit code of a command that did its work, with a result that is not good enough
PATH = click.Path(path_type=Path, readable=False)
BEAM_SIZE = click.IntRange(1, MAX_BEAM_SIZE)

_IN_PROCESS_FLAGS = ("models", "pairs", "device", "precision", "threads")
_SERVER_FLAGS = ("api_key", "tls", "tls_ca", "tls_cert", "tls_key")


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        return self.fail(f"{value!r} is not a number.", param, ctx) if math.isnan(seconds) else seconds


SECONDS, SECONDS_OR_ZERO = _Seconds(0, min_open=True), _Seconds(0)


class _Variable(click.Option):
    def value_from_envvar(self, ctx: click.Context) -> Any:
        value = self.resolve_envvar_value(ctx)
        return [item.strip() for item in value.split(",") if item.strip()] or [""] if value and self.multiple else value


def variable(flag: str, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """A flag that can also be set as a variable: `--grpc-port` as TOLKA_GRPC_PORT. Lists are comma-separated."""
    attributes.setdefault("envvar", "TOLKA_" + flag.removeprefix("--").replace("-", "_").upper())
    return click.option(flag, *names, cls=_Variable, show_envvar=True, show_default=True, **attributes)


def model_flags(command: Command) -> Command:
    return with_flags(
        command,
        variable(
            "--model",
            "models",
            multiple=True,
            metavar="M",
            help="A bundle folder, checkpoint folder or Hugging Face id. May be repeated. Default: see `tolka models`.",
        ),
        variable("--pair", "pairs", multiple=True, metavar="en-de", help="A pair's Opus-MT model. May be repeated."),
        variable("--device", type=click.Choice(get_args(RequestedDevice)), default="auto", help="Where models run."),
        variable("--precision", type=click.Choice(get_args(Precision)), help="Default: int8 on cpu, float16 on cuda."),
        variable("--threads", type=click.IntRange(1), help="CPU threads. Default: all that the CPU quota allows."),
    )


def server_flags(command: Command) -> Command:
    return with_flags(
        command,
        click.option("--server", metavar="HOST:PORT", help="Call a server's gRPC port instead of loading a model."),
        variable("--api-key", help="The server's key."),
        click.option("--tls", is_flag=True, help="Use TLS, trusting the usual authorities."),
        click.option("--tls-ca", type=PATH, help="Use TLS, trusting these certificates."),
        click.option("--tls-cert", type=PATH, help="A client certificate, for mutual TLS."),
        click.option("--tls-key", type=PATH, help="That certificate's key."),
    )


def with_flags(command: Command, *flags: Callable[[Command], Command]) -> Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


def refuse_idle_flags(context: click.Context, server: str | None, also_for_server: str = "") -> None:
    idle, relation = (_IN_PROCESS_FLAGS, "with") if server else (_SERVER_FLAGS, "without")
    for flag in context.command.params:
        if (
            flag.name in idle
            and flag.name != also_for_server
            and context.get_parameter_source(flag.name) is ParameterSource.COMMANDLINE
        ):
            raise click.UsageError(f"{flag.opts[0]} has no effect {relation} --server.")


def named_models(models: Sequence[str], pairs: Sequence[str]) -> list[str]:
    if not pairs:
        return list(models)
    from tolka.service.languages import opus_model

    return [*models, *map(opus_model, pairs)]
