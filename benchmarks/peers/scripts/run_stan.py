"""Two jobs for CmdStan: the gradient of `tracer.stan`, and StanBKT's posterior."""

import json
import re
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd
from stanbkt.models import StandardBKT

NAMES = {"pi_know": "initial"} | {name: name for name in ("learn", "forget", "guess", "slip")}


def gradient(table: pd.DataFrame, point: dict, sd_floor: float) -> dict:
    score, lengths = table["score"].to_numpy(), table.groupby("person", sort=False).size()
    at_zero, at_one = (np.flatnonzero(score == end) + 1 for end in (0, 1))
    data = {
        "rows": len(score),
        "people": len(lengths),
        "lengths": lengths.to_numpy(),
        "score": score,
        "zeros": len(at_zero),
        "ones": len(at_one),
        "at_zero": at_zero,
        "at_one": at_one,
        "sd_floor": sd_floor,
    }
    # CmdStan builds beside the source, so it gets a copy in this environment.
    source = shutil.copy2(Path(__file__).with_name("tracer.stan"), sys.prefix)
    model = cmdstanpy.CmdStanModel(stan_file=source)
    logp, *slopes = model.log_prob(point, data, sig_figs=18).iloc[0]
    # Steps too short ever to turn back, so that sampling is nothing but gradients.
    steps = {"adapt_engaged": False, "step_size": 1e-6, "max_treedepth": 6}
    fit = model.sample(data, chains=1, inits=point, iter_warmup=0, iter_sampling=4, **steps)
    gradients = (fit.method_variables()["n_leapfrog__"] + 1).sum()
    return {
        "name": f"Stan {'.'.join(map(str, cmdstanpy.cmdstan_version()))} `hmm_marginal`",
        "seconds": sampling_seconds(fit) / gradients,
        "logp": logp,
        "gradient": slopes,
    }


def posterior(table: pd.DataFrame, draws: int, chains: int) -> dict:
    answers = pd.DataFrame(
        {
            "student_id": table["person"],
            "problem_id": table["time"],
            "timestamp": table["time"],
            "correct": table["score"].astype(int),
            "kc_id": "all",
        }
    )
    options = {"chains": chains, "iter_warmup": draws, "iter_sampling": draws, "seed": 1}
    model = StandardBKT()
    model.fit(answers, stan_fit_options=options)
    fit = model.fits.get_fit("all")
    return {
        "name": f"StanBKT {version('stanbkt')}",
        # Without warm-up, whose share of a shortened run would be unfair to it.
        "seconds": sampling_seconds(fit),
        "draws": {
            ours: fit.stan_variable(name).reshape(chains, draws).tolist()
            for name, ours in NAMES.items()
        },
    }


def sampling_seconds(fit: cmdstanpy.CmdStanMCMC) -> float:
    """The time of an average chain, as CmdStan writes it under the draws."""
    outputs = "".join(Path(name).read_text() for name in fit.csv_files)
    return np.mean([float(time) for time in re.findall(r"(\S+) seconds \(Sampling\)", outputs)])


if __name__ == "__main__":
    arguments = json.loads(sys.argv[2])
    job = {"gradient": gradient, "posterior": posterior}[arguments.pop("job")]
    print(json.dumps(job(pd.read_csv(sys.argv[1]), **arguments)))
