"""`serve`."""

import logging
import signal
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import console, options, recognising

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores import Location

_POSITIVE = click.FloatRange(0, 1e5, min_open=True)


@click.command()
@click.argument("gallery", type=options.GALLERY, required=False)
@click.option("--demo", is_flag=True, help="Use a throwaway gallery, and offer rendered sample eyes.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any that is free.")
@click.option("--allow-origin", "origins", multiple=True, metavar="URL", help="A site whose pages may call. Repeat it.")
@click.option(
    "--audit-log",
    type=options.FILE,
    envvar="SCLERA_KERAS_AUDIT_LOG",
    show_envvar=True,
    help="Append it to this file, and not to standard error.",
)
@click.option("--threads", type=click.IntRange(1, 256), help="Requests worked on at once. By default, one per core.")
@click.option("--max-megabytes", type=_POSITIVE, default=64, callback=options.check_number, help="Of one request.")
@click.option("--max-megapixels", type=_POSITIVE, default=240, callback=options.check_number, help="Of one request.")
@click.option("--max-files", type=click.IntRange(1, 16), default=16, help="In one request.")
@click.option("--max-waiting", type=click.IntRange(0), default=64, help="Requests that may wait for a thread.")
@click.option("--max-failures", type=click.IntRange(1), default=5, help="In a row against an ID, before it must rest.")
@click.option("--max-challenges", type=click.IntRange(1), default=20, help="Of one token at once, with no match.")
@click.option("--daily-challenges", type=click.IntRange(1), default=96, help="How many of those come back in a day.")
@recognising.threshold
@recognising.gallery_options
def serve(
    gallery: "Location | None",
    demo: bool,
    host: str,
    port: int,
    max_megabytes: float,
    max_megapixels: float,
    max_files: int,
    max_waiting: int,
    max_failures: int,
    max_challenges: int,
    daily_challenges: int,
    origins: tuple[str, ...],
    audit_log: Path | None,
    threads: int | None,
    threshold: float | None,
    **how: Any,
) -> None:
    """Enrol and verify over HTTP, with a page to try it.

    Makes the GALLERY if there is none. It takes the tokens of `token add`, and those in SCLERA_KERAS_ADMIN_TOKEN and
    SCLERA_KERAS_VERIFY_TOKEN. If there are none at all, it makes an admin token and prints a link that carries it.
    """
    if demo == (gallery is not None):
        raise click.UsageError("give a GALLERY, or --demo for a throwaway one, but not both")
    from sclera_keras.io.parallel import cores
    from sclera_keras.recogniser.gallery.failures import Backoff
    from sclera_keras.recogniser.gallery.throttle import Allowance
    from sclera_keras.recogniser.gallery.tokens import NamedTokens
    from sclera_keras.service import Limits, Settings, Tokens, access, create_app, running

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # the server hands it on when it has finished
    logging.basicConfig(format="%(levelname)s: %(message)s")
    given = Tokens.from_environment()
    limits = Limits(max_megabytes, max_files, max_megapixels, max_waiting)
    settings = Settings(given, threshold, origins, audit_log, threads or cores(), limits, Backoff(max_failures))
    settings = replace(settings, allowance=Allowance(max_challenges, daily_challenges))

    with ExitStack() as stack:
        listener = stack.enter_context(running.listen(host, port))
        gallery = gallery or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sclera-keras-")), "demo.db")
        recogniser = recognising.open_recogniser(gallery, **how)
        named = NamedTokens(recogniser.gallery).list() if recogniser.gallery.exists() else []
        if not (given or named):
            settings = replace(settings, tokens=Tokens.new())
        if demo:
            from sclera_keras.service.demo import prepare_demo

            console.note("Rendering sample eyes…")
            settings = replace(settings, samples=prepare_demo(recogniser))
            console.note("This gallery is erased when the demo stops.")
        app = create_app(recogniser, settings)
        if not (settings.tokens.admin or any(token.role == "admin" for token in named)):
            console.note("There is no admin token, so nobody can enrol here: `token add` makes one.")
        if given.are_short:
            console.note(f"warning: a token of under {access.SOUND_LENGTH} characters can be guessed")
        if not running.is_loopback(listener):
            console.note(
                "warning: this is plain HTTP: put a proxy with TLS in front, or photographs travel in the clear"
            )
        link = running.url_of(listener) + ("" if given or named else f"#token={settings.tokens.admin}")
        running.run(app, listener, lambda: click.echo(f"Serving at {link}"))
