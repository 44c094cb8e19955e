"""A served model's template, as the text that a client stores: `vessel-code-1:FINGERPRINT:CODE:CHECKSUM`.

It is text, since the REST API sends any output whose name does not end in `_bytes` as UTF-8. docs/formats.md has the
fields. Clients have stored these, so a change needs a new `VERSION`.
"""

from collections.abc import Sequence

import tensorflow as tf

from sclera_keras.matching.code import CODE_LENGTH

VERSION = "vessel-code-1"
# For 1 false match in 10,000 attempts against three templates, from real strangers: see experiments/benchmarks/served.
THRESHOLD = 9.0

_FIELDS = r"^([\w-]+:\w+):([\w-]*):\d+$"
_CHECKSUMS = 10**12
_LARGEST = 127  # the most that int8 holds
_NO_CODE = "A" * (CODE_LENGTH // 3 * 4)  # zeros, in base64


def to_text(code: tf.Tensor, fingerprint: str) -> tf.Tensor:
    """The template of one vessel `code`, which the preset of this `fingerprint` read."""
    levels = tf.cast(tf.round(_LARGEST * tf.math.divide_no_nan(code, tf.reduce_max(tf.abs(code)))), tf.int32)
    content = tf.strings.reduce_join(tf.gather([bytes([byte]) for byte in range(256)], levels % 256))
    return _with_checksum(f"{VERSION}:{fingerprint}", tf.io.encode_base64(content))


def from_text(templates: tf.Tensor, fingerprints: Sequence[str]) -> tuple[tf.Tensor, tf.Tensor]:
    """Each template's code, float32 (n, `CODE_LENGTH`), and the reason to refuse it, which is empty if there is none.

    Only templates of these `fingerprints` are read. The others give a code of zeros, and never fail the batch.
    """
    templates = tf.strings.strip(templates)
    label, encoded = (tf.strings.regex_replace(templates, _FIELDS, group) for group in (r"\1", r"\2"))
    is_whole = templates == _with_checksum(label, encoded)
    is_ours = tf.reduce_any(label[:, None] == [f"{VERSION}:{each}" for each in fingerprints], axis=1)
    is_readable = is_whole & is_ours & (tf.strings.length(encoded) == len(_NO_CODE))
    reasons = tf.where(is_readable, "", tf.where(is_whole & ~is_ours, "fingerprint_mismatch", "damaged_template"))
    content = tf.io.decode_base64(tf.where(is_readable, encoded, _NO_CODE))
    return tf.cast(tf.io.decode_raw(content, tf.int8, fixed_length=CODE_LENGTH), tf.float32), reasons


def _with_checksum(label: tf.Tensor | str, encoded: tf.Tensor) -> tf.Tensor:
    body = tf.strings.join([label, encoded], ":")
    return tf.strings.join([body, tf.strings.as_string(tf.strings.to_hash_bucket_fast(body, _CHECKSUMS))], ":")
