"""`token add`, `list` and `revoke`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sclera_keras.cli import auditing, console, options, recognising

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores import Location
    from sclera_keras.recogniser.gallery.tokens import NamedTokens, Role


@click.group()
def token() -> None:
    """Give each device its own token for the service.

    The GALLERY keeps their hashes, and running servers follow a change at once.
    """


@token.command()
@options.gallery
@click.argument("name")
@click.option("--role", type=click.Choice(["admin", "verify", "kiosk", "monitor"]), required=True)
@recognising.sealed_key
@auditing.log
@options.as_json
def add(gallery: "Location", name: str, role: "Role", key: Path | None, as_json: bool) -> None:
    """Make a token, and show it once.

    An admin may do everything. A verify token checks IDs, and learns no score. A kiosk verifies and identifies, with a
    challenge only. A monitor reads /metrics.
    """
    with auditing.recorded("token_added", token_name=name, token_role=role):
        made = _tokens_of(gallery, key).add(name, role)
    console.show({"name": name, "role": role, "token": made}, as_json)
    console.note("Keep the token now: it cannot be shown again.")


@token.command("list")
@options.gallery
@recognising.sealed_key
@options.as_json
def list_tokens(gallery: "Location", key: Path | None, as_json: bool) -> None:
    """List the tokens' names and roles."""
    tokens = [each._asdict() for each in _tokens_of(gallery, key).list()]
    console.show({"tokens": tokens}, as_json, tokens)


@token.command()
@options.gallery
@click.argument("name")
@recognising.sealed_key
@auditing.log
@options.as_json
def revoke(gallery: "Location", name: str, key: Path | None, as_json: bool) -> None:
    """Withdraw a token, by its name."""
    with auditing.recorded("token_revoked") as record:
        _tokens_of(gallery, key).revoke(name)
        record["token_name"] = name  # only now, since it may have been the token itself
    console.show({"name": name, "revoked": True}, as_json)


def _tokens_of(gallery: "Location", key: Path | None) -> "NamedTokens":
    from sclera_keras.recogniser.gallery.tokens import NamedTokens

    return NamedTokens(recognising.open_gallery(gallery, key))
