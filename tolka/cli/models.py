"""`tolka models`."""

import click

from tolka.local import recommended
from tolka.local.recommended import Recommendation


@click.command()
@click.option("--from", "source", metavar="LANGUAGE", help="Every pair from this language.")
@click.option("--to", "target", metavar="LANGUAGE", help="Every pair into this language.")
def models(source: str | None, target: str | None) -> None:
    """List the pairs that need no --model, with their models. Needs no network."""
    routes = recommended.routes(source, target)
    described = {model: _describe(model) for model in {model for route in routes.values() for model in route}}
    rows = [("FROM", "TO", "MODEL", "LICENCE", "CACHED")]
    for pair, route in routes.items():
        names, licences, cached = map(" + ".join, zip(*map(described.__getitem__, route), strict=True))
        rows.append((*pair, names, licences, cached))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def _describe(model: Recommendation) -> tuple[str, str, str]:
    from tolka.local.bundle_cache import cached_manifest

    manifest = cached_manifest(model.name, model.stated_languages)
    return model.name, model.licence_given(manifest), "yes" if manifest else "no"
