"""pyBKT's point estimates, with its defaults: the best of five runs of EM, on all cores."""

import json
import statistics
import sys
import time
from importlib.metadata import version

import pandas as pd
from pyBKT.fit import EM_fit
from pyBKT.models import Model

NAMES = {"prior": "initial", "learns": "learn", "guesses": "guess", "slips": "slip"}


def main(path: str, repeats: int = 1) -> dict:
    table = pd.read_csv(path)
    answers = pd.DataFrame(
        {
            "user_id": pd.factorize(table["person"])[0],
            "order_id": table.index,
            "skill_name": table.get("skill", pd.Series("all", table.index)).astype(str),
            "correct": table["score"].astype(int),
        }
    )
    seconds = []
    for _ in range(repeats):
        model, started = Model(seed=1), time.perf_counter()
        model.fit(data=answers)
        seconds.append(time.perf_counter() - started)
    values = model.params()["value"].droplevel("class").unstack("param")
    return {
        "name": f"pyBKT {version('pyBKT')} ({'C++' if hasattr(EM_fit, 'E_step') else 'Python'})",
        "seconds": statistics.median(seconds),
        "estimates": values[list(NAMES)].rename(columns=NAMES).to_dict("index"),
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))
