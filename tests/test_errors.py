import pickle
import re
from pathlib import Path

import pytest

import sclera_keras
from sclera_keras import errors
from sclera_keras.eye import ADVICE

PAGE = (Path(__file__).parents[1] / "docs" / "errors.md").read_text("utf-8")
CLASSES = errors.CodedError.__subclasses__()
for parent in CLASSES:  # which grows, down to the last generation
    CLASSES += parent.__subclasses__()


def test_every_class_is_under_a_released_one_and_has_a_code_of_its_own():
    assert all(issubclass(each, (errors.InputError, errors.ServerError, errors.UnusablePhotograph)) for each in CLASSES)
    assert issubclass(errors.InputError, ValueError) and issubclass(errors.ServerError, RuntimeError)
    assert issubclass(errors.UnusablePhotograph, ValueError)
    assert not issubclass(errors.UnusablePhotograph, errors.InputError)
    assert len({each.code for each in CLASSES}) == len(CLASSES) > 15


def test_the_manual_gives_every_class_its_code_and_lists_every_reason():
    for each in CLASSES:
        assert re.search(rf"^\| `{each.__name__}` \|[^|]*`{each.code}`", PAGE, re.MULTILINE), each
    source = "".join(path.read_text("utf-8") for path in Path(sclera_keras.__file__).parent.rglob("*.py"))
    for code in [*ADVICE, *re.findall(r'\b(?:code|reason)="(\w+)"', source)]:
        assert f"`{code}`" in PAGE


@pytest.mark.parametrize(
    "error",
    [
        errors.UnknownId("nobody"),
        errors.WrongKey("none", code="missing_key"),
        errors.UnusablePhotograph("eye.jpg: hold still", reason="blurred", advice="hold still"),
    ],
)
def test_an_error_crosses_to_another_process_whole(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.code, vars(copy)) == (type(error), str(error), error.code, vars(error))
