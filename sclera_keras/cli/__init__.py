"""The `sclera-keras` program: arguments in, words out. Commands import their work late, so that it starts at once."""

import os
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
    train,
)
from sclera_keras.errors import InputError, ServerError, UnusablePhotograph


class _Program(click.Group):
    """Turns the errors that a user can put right into one line and an exit status."""

    def invoke(self, context: click.Context) -> Any:
        os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # it would add lines of its own about a damaged video
        # Pillow warns of pictures that are within our limit, and of damaged tags that it then skips.
        warnings.filterwarnings("ignore", module="PIL")
        try:
            return super().invoke(context)
        except (InputError, ServerError, UnusablePhotograph) as error:
            console.complain(error)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            console.complain(InputError(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            context.exit(130)
        console.finish()


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Recognise an eye from a colour photograph.

    A PATH is an image, a video, or a folder that is searched to any depth. Exit status: 0 done or matched, 1 no
    match, 2 bad arguments or input, 3 the photograph is unusable.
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
