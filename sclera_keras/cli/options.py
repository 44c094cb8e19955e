"""Arguments that several commands share, and the pipeline that they choose."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import console

if TYPE_CHECKING:
    from sclera_keras.pipeline import EyeReader, Pipeline
    from sclera_keras.recogniser.gallery.stores import Location
    from sclera_keras.traits import ReaderOptions

Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)  # readers name a bad file themselves, and the batch goes on
FOLDER = click.Path(file_okay=False, path_type=Path)
DATASET = click.Path(path_type=Path)  # a folder or a manifest
FILE = click.Path(dir_okay=False, path_type=Path)
TASK = click.Choice(["sclera", "vessels", "recognition", "periocular"])
SEED = click.IntRange(0, 2**31 - 1)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


class _TraitChoice(click.Choice[str]):
    """Looks the traits up when it is asked, so that the program starts without importing them."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from sclera_keras.traits import trait_names

        return trait_names()


class _GalleryType(click.ParamType):
    """A file or a URL. What it gives prints without a password."""

    name = "gallery"

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> "Location":
        from sclera_keras.recogniser.gallery.stores import locate

        location = locate(value)
        return FILE.convert(value, parameter, context) if isinstance(location, Path) else location  # type: ignore[return-value]


TRAIT = _TraitChoice()
GALLERY = _GalleryType()


def check_plot(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise click.BadParameter("expected a .png, .pdf or .svg file")
    return path


def check_number(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("expected a number")
    return value


plot = click.option("--plot", type=FILE, callback=check_plot, help="Save curves to this .png, .pdf or .svg file.")
gallery = click.argument("gallery", type=GALLERY)
eye_id = click.argument("eye_id", metavar="ID")
filters = click.option("--filters", type=FOLDER, help="A folder of the BSIF authors' .mat filters, in place of ours.")
paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
preset = click.option(
    "--preset", metavar="NAME|DIR", help="robust (the default), segnet, or a folder that train wrote."
)
runtime = click.option(
    "--runtime",
    type=click.Choice(["litert", "tensorflow"]),
    help="By default LiteRT, and TensorFlow for what that cannot run.",
)
mask_class = click.option(
    "--class", "mask_class", metavar="VALUE", help="To take from masks of several classes: a number, #rrggbb or red."
)
seed = click.option("--seed", type=SEED, default=0, help="The same seed gives the same result.")
augment = click.option(
    "--augment", type=click.IntRange(0), default=0, metavar="N", help="Also trace N perturbed copies, and average."
)


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, in the order that the help lists them."""
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def _import_layers(context: click.Context, parameter: click.Parameter, sources: Sequence[str]) -> None:
    for source in sources:
        from sclera_keras.pipeline.keras_methods import import_layers

        _import_tensorflow()
        import_layers(source)


imports = click.option(
    "--import",
    multiple=True,
    metavar="MODULE",
    expose_value=False,
    callback=_import_layers,
    help="A module or .py file that defines the layers of your .keras model. It is run.",
)
_OTHERS = "a preset's name or folder, or a .keras file."
methods = together(
    click.option("--sclera", metavar="METHOD", help=f"In place of the preset's: unet, refinenet, uss, {_OTHERS}"),
    click.option(
        "--vessels",
        metavar="METHOD",
        help=f"In place of the preset's: agt, max-curvature, line-tracking, coye, bcosfire, {_OTHERS}",
    ),
    click.option("--descriptor", metavar="METHOD", help=f"In place of the preset's ScleraNET: {_OTHERS}"),
    imports,
)
server = together(
    click.option("--server", metavar="URL", help="Use a served model, such as http://localhost:8501/v1/models/sclera."),
    click.option(
        "--timeout", type=click.FloatRange(0, 3600, min_open=True), default=30, help="Seconds to wait for it."
    ),
)
reader = together(preset, methods, augment, seed, runtime, server)


@dataclass(frozen=True)
class ReaderChoice:
    """The options that choose what reads the photographs."""

    preset: str | None = None
    sclera: str | None = None
    vessels: str | None = None
    descriptor: str | None = None
    augment: int = 0
    seed: int = 0
    server: str | None = None
    timeout: float = 30
    runtime: str | None = None

    def open(self) -> "EyeReader":
        """The served model if one is named, and otherwise a pipeline here."""
        start_litert()
        return self.served() or self.open_local()

    def served(self) -> "EyeReader | None":
        """The served model, if one is named."""
        if self.server is None:
            return None
        if self.preset or self.sclera or self.vessels or self.descriptor or self.augment or self.runtime:
            raise click.UsageError(
                "--server runs the model that was exported, so it takes no preset, method or runtime"
            )
        from sclera_keras.serving.client import ServedPipeline

        return ServedPipeline(self.server, self.timeout)

    def open_local(self) -> "Pipeline":
        """A pipeline in this process."""
        from sclera_keras.pipeline import Pipeline
        from sclera_keras.pipeline.presets import DEFAULT_PRESET, has_litert_file

        is_changed = self.sclera or self.vessels or self.descriptor or self.augment
        if self.runtime == "tensorflow" or is_changed or not has_litert_file(self.preset or DEFAULT_PRESET):
            start_tensorflow()
        start_litert()
        return Pipeline.from_preset(
            self.preset or DEFAULT_PRESET,
            augment=self.augment,
            seed=self.seed,
            sclera=self.sclera,
            vessels=self.vessels,
            descriptor=self.descriptor,
            runtime=self.runtime,
        )

    def open_preset(self, preset: str) -> "Pipeline":
        """As `open_local`, with the preset that a trait or a gallery settled on."""
        return replace(self, preset=preset).open_local()

    def for_trait(self, filters: Path | None, pictures: bool) -> "ReaderOptions":
        """As a trait takes them. One that needs no pipeline opens none."""
        from sclera_keras.traits import ReaderOptions

        start_litert()
        return ReaderOptions(self.preset, self.served(), filters, self.open_preset, pictures)


@contextmanager
def quiet_start() -> Iterator[None]:
    """Imports TensorFlow in silence. The block runs before any device is started, as a cluster's worker needs."""
    tf = _import_tensorflow()
    with console.without_native_noise():
        yield
        tf.zeros(1)  # the search for devices speaks too


def _import_tensorflow() -> ModuleType:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with console.without_native_noise():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
    return tf


def start_litert() -> None:
    """LiteRT announces XNNPACK once in a process, whatever is asked of it. This has it do so in silence."""
    from sclera_keras.pipeline.finder.networks import load_scanner

    with console.without_native_noise():
        load_scanner()


def start_tensorflow() -> None:
    """`quiet_start`, with nothing to do first."""
    with quiet_start():
        pass
