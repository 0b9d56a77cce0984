"""Each target as a ratio to a peer."""

from benchmarks.peers import estimates, gradients, offsets, sampling, text
from benchmarks.peers.comparison import COLUMNS, people
from benchmarks.table import Suite

SUITE = Suite(
    lambda quick: (
        f"Unless stated, {people(quick):,} simulated people with 1 to 50 scores each, 16 on "
        "average. Nobody's compiling is counted. Gradients and text features are in CPU time (Stan "
        "keeps its own clock); the rest is elapsed time on all cores. "
        "A ratio below 1 means that the peer is faster."
    ),
    lambda quick: COLUMNS,
    {
        "gradient-scan": gradients.uneven,
        "gradient-stan": gradients.stan,
        "gradient-equal": gradients.equal,
        "gradient-long": gradients.long,
        **offsets.CASES,
        "ess-scan": sampling.scan,
        "ess-stanbkt": sampling.stanbkt,
        "laplace-hmmlearn": estimates.hmmlearn,
        "linear-bambi": sampling.bambi,
        "text-textstat": text.textstat,
        "binary-pybkt": estimates.binary,
        "command-pybkt": estimates.command,
        "assistments-pybkt": estimates.assistments,
    },
)
