"""What may be an ID."""

from sclera_keras.errors import InvalidId

MAX_ID_LENGTH = 256


def check_id(eye_id: str) -> None:
    """Any line of text is an ID, and stays that text.

    Args:
        eye_id: What was given as one.

    Raises:
        InvalidId: It is blank, over `MAX_ID_LENGTH` characters, or not plain text.
    """
    is_text = isinstance(eye_id, str) and not any(map(_is_control_or_surrogate, eye_id))
    if not is_text or not eye_id.strip() or len(eye_id) > MAX_ID_LENGTH:
        raise InvalidId(f"an ID is 1 to {MAX_ID_LENGTH} characters of text, with no control characters")


def _is_control_or_surrogate(character: str) -> bool:
    return character < " " or "\ud800" <= character <= "\udfff"
