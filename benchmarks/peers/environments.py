"""Each peer in an environment of its own, installed on first use."""

import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.process import ROOT, ProcessError, measure
from benchmarks.table import Unavailable

HOME = ROOT / ".venv-peers"
SCRIPTS = Path(__file__).parent / "scripts"
UV = (sys.executable, "-m", "uv")


def ask(
    command: Sequence[object],
    table: pd.DataFrame,
    arguments: Mapping[str, Any],
    variables: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Hand a script a table and settings. Return the JSON on its last line, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        usage = measure([*command, path, json.dumps(arguments)], variables)
    return json.loads(usage.output.splitlines()[-1]) | {"gigabytes": usage.gigabytes}


@dataclass(frozen=True, eq=False)
class Peer:
    folder: str
    script: str
    installs: Sequence[Sequence[str]]  # the arguments of each `uv pip install`
    conda: Sequence[str] = ()  # programs from conda-forge

    def python(self) -> Path:
        home = HOME / self.folder
        if not (home / "installed").exists():
            print(f"Installing {self.folder} in {home}", file=sys.stderr)
            try:
                self._install(home)
            except ProcessError as error:
                raise Unavailable(f"{self.folder} could not be installed ({error})") from error
        return home / "python/bin/python"

    def command(self) -> list[object]:
        """What starts the peer's script."""
        activate = ["micromamba", "run", "--prefix", HOME / self.folder / "conda"]
        return [*activate * bool(self.conda), self.python(), SCRIPTS / self.script]

    def ask(self, table: pd.DataFrame, **arguments: Any) -> dict[str, Any]:
        variables = {"XDG_CACHE_HOME": HOME / self.folder / "cache"}
        return ask(self.command(), table, arguments, variables)

    def _install(self, home: Path) -> None:
        if self.conda:
            if not shutil.which("micromamba"):
                raise Unavailable(f"{self.folder} needs micromamba on the PATH")
            create = ["micromamba", "create", "--yes", "--channel", "conda-forge"]
            measure([*create, "--prefix", home / "conda", *self.conda])
        measure([*UV, "venv", "--clear", "--python", sys.executable, home / "python"])
        for arguments in self.installs:
            # With bytecode compiled, no import is timed at its slowest.
            install = [*UV, "pip", "install", "--compile-bytecode", "--python", home / "python"]
            measure([*install, *arguments])
        (home / "installed").touch()


_PYBKT_NEEDS = ["scikit-learn<1.8", "numpy<2.4", "pandas", "requests"]
# pyBKT builds its C++ only if NumPy is importable as it installs, which by default it is not.
_FROM_SOURCE = ["--no-binary", "pybkt", "--no-build-isolation", "--no-cache"]

RELEASE = Peer("release", "", [[f"git+{ROOT.as_uri()}@00af214"]])
PYBKT = Peer("pybkt-cpp", "run_pybkt.py", [["setuptools", *_PYBKT_NEEDS], ["pyBKT", *_FROM_SOURCE]])
HMMLEARN = Peer("hmmlearn", "run_hmmlearn.py", [["hmmlearn", "pandas"]])
BAMBI = Peer("bambi", "run_bambi.py", [["bambi", "nutpie", "numba>=0.66"]])
TEXTSTAT = Peer("textstat", "run_textstat.py", [["textstat", "pandas"]])
STAN = Peer("stan", "run_stan.py", [["stanbkt", "numba>=0.66"]], conda=["cmdstan"])
BEST_LR = Peer("best-lr", "run_best_lr.py", [["scikit-learn", "pandas"]])
LIGHTGBM = Peer("lightgbm", "run_lightgbm.py", [["lightgbm", "pandas"]])
LSTM = Peer("lstm", "run_lstm.py", [["jax", "optax", "pandas"]])
