"""From the models, device and precision that a user names to bundles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from tolka.local.recommended import DEFAULT, Recommendation
from tolka.service.errors import InvalidRequestError, NotFoundError, SetupError
from tolka.service.manifest import MANIFEST_FILE, Device, Manifest, Precision, precision_for, read_manifest
from tolka.service.pipeline.routing import Router

DEFAULT_MODEL = DEFAULT.name

RequestedDevice = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Setup:
    """All that can be settled, or refused, before anything slow begins."""

    models: tuple[str, ...]  # those that the user named
    device: Device
    reason: str
    precision: Precision  # of the bundles that have yet to be made

    def bundles(self, report: Callable[[str], None], picked: Sequence[Recommendation] = ()) -> list[Path]:
        """Those of the named models, then of each picked model that has a pair which they lack."""
        named = [Path(model) if is_bundle(model) else self._cached(model, report) for model in self.models]
        router = Router({str(bundle): read_manifest(bundle).languages for bundle in named})
        lacking = [
            each for each in picked if any(len(router.find(a, b)) != 1 for a in each.sources for b in each.targets)
        ]
        return [*named, *(self.fetch(each, report) for each in lacking)]

    def fetch(self, picked: Recommendation, report: Callable[[str], None]) -> Path:
        bundle = self._cached(picked.name, report, picked.stated_languages)
        pair = f"{', '.join(picked.sources)} to {', '.join(picked.targets)}"
        report(f"Using {picked.name} for {pair} (licence: {picked.licence_given(read_manifest(bundle))})")
        return bundle

    def _cached(self, model: str, report: Callable[[str], None], languages: dict[str, Any] | None = None) -> Path:
        from tolka.local.bundle_cache import cached_bundle

        return cached_bundle(model, self.device, self.precision, report, languages)


def choose_setup(
    models: Sequence[str], device: RequestedDevice, precision: Precision | None, picking: bool = False
) -> Setup:
    """`picking` says that recommended models will be loaded too."""
    if device not in get_args(RequestedDevice):
        raise InvalidRequestError(f"The device must be one of {', '.join(get_args(RequestedDevice))}.")
    named = tuple(dict.fromkeys(locate(model) for model in models))
    bundles = {model: read_manifest(Path(model)) for model in named if is_bundle(model)}
    chosen, reason = pick_device(device, precision, bundles)
    for model, manifest in bundles.items():
        if manifest.device != chosen and device != "cpu":
            raise SetupError(
                f"The bundle {model} was made for {manifest.device}, but the device is {chosen} ({reason}). "
                f"Remake it with `tolka export --device {chosen}`, or run it with --device cpu."
            )
        if precision not in (None, manifest.precision):
            raise InvalidRequestError(
                f"The bundle {model} is {manifest.precision}, not {precision}. "
                "Leave out --precision, or make another bundle with `tolka export`."
            )
    must_export = picking or len(bundles) < len(named)
    return Setup(named, chosen, reason, precision_for(chosen, precision if must_export else None))


def pick_device(
    requested: RequestedDevice, precision: Precision | None, bundles: dict[str, Manifest]
) -> tuple[Device, str]:
    from tolka.service.engine.devices import choose_device

    if requested == "auto":
        if precision == "int8":
            return "cpu", "int8 runs on the CPU"
        for model, manifest in bundles.items():
            if manifest.device == "cpu":
                return "cpu", f"the bundle {model} was made for the CPU"
    return choose_device(requested)


def locate(model: str) -> str:
    """The model, with `~` expanded. Refuses what can be neither a folder nor a Hugging Face id."""
    path = Path(model).expanduser() if model.startswith("~/") else Path(model)
    if model and path.is_dir():
        return str(path)
    if not model or path.exists() or path.is_absolute() or model.startswith(".") or model.count("/") > 1:
        raise NotFoundError(
            f"There is no model folder {model!r}. Give a bundle folder, a checkpoint folder or a Hugging Face id "
            f"such as {DEFAULT_MODEL}."
        )
    return model


def is_bundle(model: str) -> bool:
    """Graphs with neither a manifest nor a checkpoint's config are a bundle too, though a damaged one."""
    folder = Path(model)
    return (folder / MANIFEST_FILE).exists() or (any(folder.glob("*.onnx")) and not (folder / "config.json").exists())
