"""What a gallery records of itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sclera_keras.errors import DamagedFile, FingerprintMismatch, NewerFormat, TraitMismatch, WrongKey
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.sealing import SEALED, AnyKey, SealingKey
from sclera_keras.recogniser.gallery.stores import FORMAT, Location, Store
from sclera_keras.traits import Sample, Trait, trait_named, trait_of
from sclera_keras.traits.samples import can_compare
from sclera_keras.traits.sclera.protected import check_scheme_takes_new_people

# Format 1 names no template version, since each trait had one.
FORMAT_1_VERSIONS = {
    "sclera": "vessel-features-1",
    "periocular": "bsif-histograms-1",
    "both": "vessels-and-bsif-1",
}
_TEXT_NAMES = ("trait", "template_version", "fingerprint", "protect", "key", "preset", "filters")


class KeyRecord(NamedTuple):
    """How a gallery's templates are protected, and its key's fingerprint."""

    scheme: str
    key: str


@dataclass(frozen=True)
class GallerySettings:
    """The `settings` table, checked.

    Attributes:
        path: The gallery, for messages.
        trait: The trait's name.
        template_version: The version of every template in the gallery.
        fingerprint: Of the preset or filters that read them. None until a photograph has been read.
        protection: None in a plain gallery.
        threshold: None until it is calibrated.
        source: Where its `preset` and `filters` are.
    """

    path: Location
    trait: str
    template_version: str
    fingerprint: str | None = None
    protection: KeyRecord | None = None
    threshold: Threshold | None = None
    source: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def new(
        cls, path: Location, trait: str, key: AnyKey | None, source: Mapping[str, str] | None, file_format: int = FORMAT
    ) -> "GallerySettings":
        """For an empty gallery: of a hashing `key`'s trait, in the newest version that the format holds."""
        name = trait if key is None or isinstance(key, SealingKey) else key.trait
        if file_format == 1 and name not in FORMAT_1_VERSIONS:
            raise TraitMismatch(f"{path}: a gallery of format 1 cannot hold the {name} trait: upgrade it first")
        version = FORMAT_1_VERSIONS[name] if file_format == 1 else trait_named(name).version
        plain = cls(path, name, version, source=source or {})
        if key is None:
            return plain
        plain.check_can_be_protected(key.scheme)
        filters = None if isinstance(key, SealingKey) else key.filters
        return replace(plain, fingerprint=filters or None, protection=KeyRecord(key.scheme, key.fingerprint))

    @classmethod
    def read(cls, path: Location, store: Store) -> "GallerySettings":
        """From the gallery at `path`, which `store` has open. Raises `DamagedFile` for a malformed setting."""
        stored = store.settings()
        if store.format == 1:
            stored["template_version"] = FORMAT_1_VERSIONS.get(str(stored.get("trait")))
        if name := _first_damaged(stored, store.is_empty()):
            raise DamagedFile(f"{path}: the gallery is damaged: its setting {name!r} is missing or malformed")
        return cls(
            path,
            trait=stored["trait"],
            template_version=stored["template_version"],
            fingerprint=stored.get("fingerprint"),
            protection=KeyRecord(stored["protect"], stored["key"]) if "key" in stored else None,
            threshold=Threshold(*stored["threshold"]) if "threshold" in stored else None,
            source={name: stored[name] for name in ("preset", "filters") if name in stored},
        )

    def write(self, store: Store) -> None:
        """Record them in the `store`'s own format."""
        rows: dict[str, object] = {"trait": self.trait}
        if store.format > 1:
            rows["template_version"] = self.template_version
        if self.protection:
            rows |= {"protect": self.protection.scheme, "key": self.protection.key}
        if self.fingerprint is not None:
            rows["fingerprint"] = self.fingerprint
        if self.threshold:
            rows["threshold"] = self.threshold
        store.update_settings(rows | dict(self.source))

    @property
    def is_hashed(self) -> bool:
        """Whether it holds bits in place of the plain templates, as under `keyed` and `ksh`."""
        return self.protection is not None and self.protection.scheme != SEALED

    def plain_trait(self) -> Trait[Any]:
        """This gallery's trait, in its template version and without any hashing."""
        try:
            return trait_named(self.trait, self.template_version)
        except NewerFormat as error:
            raise NewerFormat(f"{self.path}: {error}") from None

    def trait_under(self, key: AnyKey | None) -> Trait[Any]:
        """The trait that makes and scores this gallery's templates. Raises `WrongKey` unless `key` is its own."""
        trait = self.plain_trait()
        needed = self.protection and self.protection.key
        if needed != (key and key.fingerprint):
            raise key_refusal(self.path, needed, key)
        if key is None or isinstance(key, SealingKey):
            return trait
        if trait.protection is None:
            raise TraitMismatch(f"{self.path}: the {self.trait} trait has no protected form")
        return trait.protection.under(key)

    def check_can_be_protected(self, scheme: str) -> None:
        """Raise `InputError` unless people can be enrolled in such a gallery under this `scheme`."""
        if scheme == SEALED:
            return
        if trait_named(self.trait).protection is None:
            raise TraitMismatch(
                f"the {self.trait} trait has no protected form under {scheme}: choose --protect sealed, "
                "--trait sclera or --trait periocular"
            )
        if self.plain_trait().protection is None:
            raise TraitMismatch(
                f"{self.path}: a gallery of format 1 cannot protect the {self.trait} trait: upgrade it first"
            )
        if self.trait == "sclera":
            check_scheme_takes_new_people(scheme)

    def first_read_by(self, sample: Sample, source: Mapping[str, str] | None) -> "GallerySettings":
        """A gallery that has no fingerprint yet takes that of its first sample."""
        if self.fingerprint is not None:
            return self
        trait_of(sample)  # raises if it is no sample
        return replace(self, fingerprint=sample.fingerprint, source={**self.source, **(source or {})})

    def check_trait(self, name: str | None) -> None:
        """Raises `TraitMismatch` if `name` is given, and is another trait's."""
        if name not in (None, self.trait):
            raise TraitMismatch(f"{self.path}: this gallery's trait is {self.trait}, not {name}")

    def takes(self, fingerprint: str, sample: Sample | None = None) -> bool:
        """Whether samples with this `fingerprint`, such as `sample`, may be set against its templates."""
        return self.fingerprint is None or can_compare(self.fingerprint, fingerprint, sample)

    def check_fingerprint(self, fingerprint: str, sample: Sample | None = None) -> None:
        """Raises `FingerprintMismatch` unless it `takes` them."""
        if self.takes(fingerprint, sample):
            return
        reads_skin = self.trait.startswith("periocular")
        reader = "BSIF filters" if reads_skin else f"preset {self.source.get('preset', '')}".strip()
        raise FingerprintMismatch(
            f"{self.path}: enrolled under {reader} with fingerprint {self.fingerprint}, "
            f"but the weights and settings given have {fingerprint}"
        )


def key_refusal(path: Location, needed: object, key: AnyKey | None) -> WrongKey:
    """The error for a `key` that is not the gallery's. `needed` is the right key's fingerprint, if it has one."""
    if key is None:
        return WrongKey(f"{path}: the key is missing: this gallery is protected by key {needed}", code="missing_key")
    if needed is None:
        return WrongKey(f"{path}: this gallery is not protected, and takes no key", code="unexpected_key")
    return WrongKey(f"{path}: wrong key: it needs {needed}, and got {key.fingerprint}")


def _first_damaged(stored: Mapping[str, object], is_empty: bool) -> str | None:
    required = {"trait", "template_version"}
    if not is_empty:
        required.add("fingerprint")
    if "key" in stored or "protect" in stored:
        required |= {"key", "protect"}
    for name in _TEXT_NAMES:
        if (name in required or name in stored) and not isinstance(stored.get(name), str):
            return name
    if "threshold" in stored and not _is_threshold(stored["threshold"]):
        return "threshold"
    return None


def _is_threshold(value: object) -> bool:
    if not isinstance(value, list) or len(value) != len(Threshold._fields):
        return False
    return all(isinstance(number, int | float) and math.isfinite(number) for number in value)
