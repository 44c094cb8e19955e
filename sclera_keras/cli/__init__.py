"""The `sclera-keras` program: arguments in, words out. Commands import their work late, so that it starts at once."""

import os
import sys
import traceback
import warnings
from typing import Any

import click

from sclera_keras import __version__
from sclera_keras.cli import (
    benchmark,
    console,
    data,
    evaluate,
    export,
    find,
    gallery,
    photographs,
    recognise,
    serve,
    tokens,
    train,
)
from sclera_keras.errors import InputError, InputWarning, ServerError, UnusablePhotograph, naming_what_to_install

_TRACEBACK = "SCLERA_KERAS_TRACEBACK"


class _Program(click.Group):
    """Turns every error into one line and an exit status. None may be 1, which means no match."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # it would add lines of its own about a damaged video
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")  # for a name that the console's encoding lacks
        with warnings.catch_warnings():
            # Pillow warns of pictures that are within our limit, and of damaged tags that it then skips.
            warnings.filterwarnings("ignore", module="PIL")
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *where: console.note(f"warning: {message}")  # type: ignore[assignment]
            return super().main(*arguments, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            with naming_what_to_install():
                return super().invoke(context)
        except (InputError, ServerError, UnusablePhotograph) as error:
            console.complain(error)
        except BrokenPipeError:  # the reader has gone
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            context.exit(console.READER_GONE)
        except OSError as error:
            console.complain(InputError(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            context.exit(console.INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            if os.environ.get(_TRACEBACK):
                traceback.print_exc()
            cause = str(error).strip().partition("\n")[0][:300]
            console.note(f"internal error: {type(error).__name__}: {cause} (set {_TRACEBACK}=1 to see where)")
            context.exit(console.INTERNAL_ERROR)
        console.finish()


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Recognise an eye from a colour photograph.

    A PATH is an image, a video, or a folder that is searched to any depth. Exit status: 0 done or matched, 1 no
    match, 2 bad arguments or input, 3 the photograph is unusable, 4 a fault of ours.
    """


for command in (
    photographs.demo,
    find.find,
    photographs.segment,
    photographs.compare,
    recognise.enroll,
    recognise.verify,
    recognise.identify,
    recognise.calibrate,
    gallery.gallery,
    tokens.token,
    serve.serve,
    train.train,
    data.synth,
    data.dataset,
    evaluate.evaluate,
    benchmark.benchmark,
    export.export,
    export.convert,
):
    main.add_command(command)
