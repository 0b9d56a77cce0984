"""On a first run, a second process compiles for the later stages while this one does the earlier.

It fits the same models to a few people, and leaves their code in the cache on disk.
"""

import functools
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

import joblib
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.errors import InputError
from bayes_review.helpfulness.helpfulness import Helpfulness
from bayes_review.jit import while_compiling
from bayes_review.tracing.tracer import Tracer

PEOPLE, ROWS_EACH = 40, 25

type Model = Tracer | Helpfulness


@contextmanager
def rehearsing(table: Table, models: Sequence[Model]) -> Iterator[None]:
    """If anything in this block has to be compiled, start a helper on these models."""
    with ExitStack() as helpers:

        @functools.cache
        def start_once() -> AbstractContextManager[None]:
            if joblib.cpu_count() > 1:
                with suppress(OSError):  # it only saves time
                    helpers.enter_context(_helper(table, models))
            return nullcontext()

        with while_compiling(start_once):
            yield


@contextmanager
def _helper(table: Table, models: Sequence[Model]) -> Iterator[None]:
    few = table.frame[table.labels("person").codes < PEOPLE].groupby("person").head(ROWS_EACH)
    settings = json.dumps([(isinstance(model, Tracer), model.to_dict()) for model in models])
    with tempfile.TemporaryFile() as rows:
        few.to_parquet(rows)
        rows.seek(0)
        command, nowhere = [sys.executable, "-P", "-m", __name__, settings], subprocess.DEVNULL
        helper = subprocess.Popen(command, stdin=rows, stdout=nowhere, stderr=nowhere)
    try:
        yield
    finally:
        helper.kill()
        helper.wait()


def _rehearse(table: pd.DataFrame, settings: str) -> None:
    for is_tracer, described in json.loads(settings):
        model = (Tracer if is_tracer else Helpfulness).from_dict(described)
        with suppress(InputError):
            model.fit(table, "laplace", seed=0, draws=100).predict(table)


if __name__ == "__main__":
    _rehearse(pd.read_parquet(io.BytesIO(sys.stdin.buffer.read())), sys.argv[1])
