"""Reading photographs for a trait, as the options ask."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sclera_keras.cli import batches, console, options
from sclera_keras.errors import InputError, UnusablePhotograph

if TYPE_CHECKING:
    from sclera_keras.matching.matchers import Sample


@dataclass(frozen=True)
class Sampler:
    """Reads a file for one trait."""

    read: Callable[[Path], "Sample"]
    fingerprint: str
    source: dict[str, str]  # where its preset and filters are, for a gallery to note

    def each(self, photographs: Sequence[Path]) -> Iterator[tuple[Path, "Sample | None"]]:
        """Each readable photograph with its sample. One that is unusable is named, and has None."""
        for path, sample in batches.through(self.read, photographs, "Reading eyes"):
            try:
                yield path, sample.require_usable()
            except UnusablePhotograph as fault:
                console.complain(UnusablePhotograph(f"{path}: {fault}"))
                yield path, None

    def one(self, photograph: Path) -> "Sample":
        """Raises where `each` would complain."""
        try:
            return self.read(photograph).require_usable()
        except UnusablePhotograph as fault:
            raise UnusablePhotograph(f"{photograph}: {fault}") from None

    def labelled(self, folder: Path, ids: Collection[str] = ()) -> Iterator[tuple[str, "Sample"]]:
        """The usable photographs of a labelled folder, each with its eye."""
        from sclera_keras.datasets import read_labelled

        eyes = {record.path: str(record.identity) for record in read_labelled(folder, ids)}
        return ((eyes[path], sample) for path, sample in self.each(list(eyes)) if sample)


def open_sampler(
    trait: str, choice: options.ReaderChoice | None = None, filters: Path | str | None = None, pictures: bool = False
) -> Sampler:
    """The periocular trait alone never starts TensorFlow. With `pictures`, the sclera's samples are whole Eyes."""
    from sclera_keras.matching.fusion import Both
    from sclera_keras.pipeline.presets import DEFAULT_PRESET, shipped_presets
    from sclera_keras.protection.bsif import Bsif

    if trait == "sclera" and filters:
        raise InputError("--filters is for the periocular trait")
    source = {"filters": str(Path(filters).resolve())} if filters else {}
    choice = choice or options.ReaderChoice()
    if trait == "periocular":
        if choice.server:
            raise InputError("--server is for the sclera trait: the periocular one runs here, without TensorFlow")
        bsif = Bsif(filters)
        return Sampler(bsif, bsif.fingerprint, source)

    preset, reader = choice.preset or DEFAULT_PRESET, choice.open()
    if choice.server is None:
        source["preset"] = preset if preset in shipped_presets() else str(Path(preset).resolve())
    if trait == "sclera":
        return Sampler(reader if pictures else reader.describe, reader.fingerprint, source)
    bsif = Bsif(filters)

    def read_both(path: Path) -> Both:
        return Both(reader.describe(path), bsif(path))

    return Sampler(read_both, f"{reader.fingerprint}+{bsif.fingerprint}", source)
