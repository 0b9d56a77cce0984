"""A folder for PyTensor, which cannot even be imported without one that it may write to."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def provide_compile_folder() -> None:
    """With no writable home, and no folder of the user's choice, use one for this process."""
    flags, home = os.environ.get("PYTENSOR_FLAGS", ""), Path(os.path.expanduser("~"))  # noqa: PTH111
    usual = home / ".pytensor" if os.path.lexists(home / ".pytensor") else home
    chosen = (
        "compiledir" in flags or "PYTENSORRC" in os.environ or os.path.lexists(home / ".pytensorrc")
    )
    if not chosen and not (os.path.isdir(usual) and os.access(usual, os.W_OK)):  # noqa: PTH112
        folder = tempfile.mkdtemp(prefix="bayes-review-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={folder}".lstrip(",")
