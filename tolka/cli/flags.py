"""Flags that more than one command takes, and the rule that makes a variable of a flag."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from tolka.local.loading import RequestedDevice
from tolka.service.manifest import Precision
from tolka.service.messages import MAX_BEAM_SIZE

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
BEAM_SIZE = click.IntRange(1, MAX_BEAM_SIZE)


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
    flags = (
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
    for flag in reversed(flags):
        command = flag(command)
    return command


def named_models(models: Sequence[str], pairs: Sequence[str]) -> list[str]:
    if not pairs:
        return list(models)
    from tolka.service.languages import opus_model

    return [*models, *map(opus_model, pairs)]
