import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from bayes_review.workflows import rehearsal


def _folder(variable, default):
    folder = Path(os.environ.get(variable, Path(__file__).parents[1] / default))
    if not folder.is_dir():
        reason = f"{folder} is missing: point {variable} at it"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def compile_helper():
    """Switched off, since the test runner's workers already have every core."""
    with pytest.MonkeyPatch.context() as patch:
        real = rehearsal._helper
        patch.setattr(rehearsal, "_helper", lambda *_: nullcontext())
        yield real


@pytest.fixture(scope="session")
def real_data():
    """The folder of real review files, which is not part of the project."""
    return _folder("BAYES_REVIEW_DATA", "../shared/data")


@pytest.fixture(scope="session")
def nltk_data():
    """The folder of NLTK corpora, put on NLTK's search path."""
    import nltk

    folder = _folder("NLTK_DATA", "../shared/nltk_data")
    nltk.data.path.insert(0, str(folder))
    return folder
