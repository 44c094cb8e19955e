"""All that is held of one person, ready for JSON. docs/formats.md lists the keys."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from sclera_keras.recogniser.gallery import failures
from sclera_keras.recogniser.gallery.enrolment import timestamp
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Row

FORMAT = 1


def exported(settings: GallerySettings, eye_id: str, rows: Mapping[int, Row]) -> dict[str, Any]:
    """The export of an ID that has these `rows`, by their numbers."""
    templates = [
        {
            "number": number,
            "enrolled_at": row.enrolled_at,
            "side": row.side,
            "fingerprint": row.fingerprint,
            "summary": b64encode(row.template.summary).decode(),
            "detail": b64encode(row.template.detail).decode(),
        }
        for number, row in rows.items()
    ]
    failed, latest = failures.count_of(settings.path, eye_id)
    return {
        "format": FORMAT,
        "id": eye_id,
        "exported_at": timestamp(),
        "trait": settings.trait,
        "template_version": settings.template_version,
        "protect": settings.protection and settings.protection.scheme,
        "templates": templates,
        "failed_attempts": {"count": failed, "latest": timestamp(latest) if failed else None},
    }
