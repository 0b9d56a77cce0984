"""Deep knowledge tracing (Piech et al. 2015): an LSTM that reads and forecasts answers by skill."""

import json
import sys
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from forecasting import codes, timed

UNITS, DROPOUT = 100, 0.3
LANES, STEPS = 32, 50  # of a batch. The state is carried on to the next, and gradients are not.
HELD_OUT = 10  # one training person in this many decides when to stop
PATIENCE, MOST_EPOCHS = 3, 40
OPTIMISER = optax.adam(0.005)
START = (np.zeros((LANES, UNITS), np.float32),) * 2

type Arrays = dict[str, jax.Array | np.ndarray]


class Log:
    def __init__(self, table: pd.DataFrame) -> None:
        skill, score = codes(table.get("skill", table.get("item"))), table["score"].to_numpy(int)
        first = np.diff(table["person"], prepend=-1) != 0
        self.columns = {
            "previous": np.where(first, 0, 1 + np.roll(2 * skill + score, 1)),
            "continues": ~first,
            "skill": skill,
            "score": score.astype(np.float32),
        }
        self.skills = skill.max() + 1
        histories = np.split(np.arange(len(table)), np.flatnonzero(first)[1:])
        is_test = table["test"].to_numpy()
        self.test = [rows for rows in histories if is_test[rows[0]]]
        others = [rows for rows in histories if not is_test[rows[0]]]
        self.held_out = others[::HELD_OUT]
        self.train = [rows for index, rows in enumerate(others) if index % HELD_OUT]

    def batches(self, histories: list[np.ndarray]) -> Iterator[Arrays]:
        """Histories lie end to end in lanes, so that next to no time is spent on padding."""
        ends, placed = np.zeros(LANES, int), []
        for rows in histories:
            lane = ends.argmin()
            placed.append((ends[lane], lane, rows))
            ends[lane] += len(rows)
        grid = np.full((-(-ends.max() // STEPS) * STEPS, LANES), -1)
        for start, lane, rows in placed:
            grid[start : start + len(rows), lane] = rows
        for rows in grid.reshape(-1, STEPS, LANES):
            yield {"row": rows, **{name: each[rows] for name, each in self.columns.items()}}


def initial_weights(skills: int, rng: np.random.Generator) -> Arrays:
    shapes = {
        "input": (1 + 2 * skills, 4 * UNITS),
        "recurrent": (UNITS, 4 * UNITS),
        "gate_bias": 4 * UNITS,
        "output": (skills, UNITS),
        "output_bias": skills,
    }
    return {n: jnp.float32(rng.uniform(-1, 1, shape) / UNITS**0.5) for n, shape in shapes.items()}


@jax.jit
def forward(weights: Arrays, state: tuple, batch: Arrays, kept: jax.Array | float = 1.0) -> tuple:
    """The summed loss, and then the state that the batch leaves and its log odds."""

    def step(state: tuple, inputs: tuple) -> tuple:
        drive, continues = inputs
        hidden, cell = (each * continues[:, None] for each in state)
        admit, keep, show, new = jnp.split(drive + hidden @ weights["recurrent"], 4, axis=1)
        cell = jax.nn.sigmoid(keep + 1) * cell + jax.nn.sigmoid(admit) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    drive, skill = weights["input"][batch["previous"]] + weights["gate_bias"], batch["skill"]
    state, hidden = jax.lax.scan(step, state, (drive, batch["continues"]))
    odds = (hidden * kept * weights["output"][skill]).sum(axis=2) + weights["output_bias"][skill]
    losses = optax.sigmoid_binary_cross_entropy(odds, batch["score"])
    return losses.sum(where=batch["row"] >= 0), (state, odds)


@jax.jit
def update(weights: Arrays, moments: tuple, state: tuple, batch: Arrays, draws: jax.Array) -> tuple:
    kept = (draws >= DROPOUT) / (1 - DROPOUT)
    gradient, (state, _) = jax.grad(forward, has_aux=True)(weights, state, batch, kept)
    change, moments = OPTIMISER.update(gradient, moments)
    return optax.apply_updates(weights, change), moments, state


def evaluate(weights: Arrays, log: Log, histories: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The loss on these histories, and the chances of their rows in the table's order."""
    state, total, odds = START, 0.0, np.empty(len(log.columns["score"]) + 1)
    for batch in log.batches(sorted(histories, key=len, reverse=True)):
        loss, (state, found) = forward(weights, state, batch)
        total += float(loss)
        odds[batch["row"]] = found
    return total, 1 / (1 + np.exp(-odds[np.concatenate(histories)]))


def train(log: Log, epochs: int) -> tuple[Arrays, int]:
    """The weights that did best on the people held out, and how many epochs were run."""
    rng = np.random.default_rng(1)
    weights = best = initial_weights(log.skills, rng)
    moments, losses = OPTIMISER.init(weights), []
    for epoch in range(epochs):
        state = START
        for batch in log.batches([log.train[at] for at in rng.permutation(len(log.train))]):
            draws = rng.random((STEPS, LANES, UNITS), np.float32)
            weights, moments, state = update(weights, moments, state, batch, draws)
        losses.append(evaluate(weights, log, log.held_out)[0])
        if np.argmin(losses) == epoch:
            best = weights
        elif epoch - np.argmin(losses) >= PATIENCE:
            break
    return best, len(losses)


def main(path: str, **_: object) -> dict:
    table, epochs = pd.read_csv(path), 0
    # Every batch has one shape, so a few histories compile all that is timed.
    sample = Log(table)
    sample.train, sample.held_out = sample.train[:LANES], sample.held_out[:LANES]
    train(sample, 1)

    def forecast() -> np.ndarray:
        nonlocal epochs
        log = Log(table)
        weights, epochs = train(log, MOST_EPOCHS)
        return evaluate(weights, log, log.test)[1]

    answer = timed(f"LSTM on skills, JAX {jax.__version__}", forecast, repeats=1)
    return answer | {"name": f"{answer['name']}, {epochs} epochs"}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))
