"""The paper's heuristic, after Hawkins, Heffernan and Baker (2014), on plain arrays."""

from typing import NamedTuple

import numpy as np

from bayes_review.jit import compiled

SAMPLES = 100  # of guess, slip and mastery at each step


class Estimates(NamedTuple):
    """NaN is a 0/0: not estimable."""

    initial: float
    learn: float
    guess_mean: float
    guess_sd: float
    slip_mean: float
    slip_sd: float


def knowledge(correct: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each row, the share of best-fitting switch points that lie at or before it.

    A switch point makes a person unmastered before it and mastered from it on. The best ones agree
    with the most of their answers. No sequence may be empty.
    """
    starts, lengths = bounds[:-1], np.diff(bounds)
    agreement = np.append(0, np.cumsum(np.where(correct, -1, 1)))  # switching at each row
    never = agreement[bounds[1:]]
    best = np.maximum(np.maximum.reduceat(agreement[:-1], starts), never)
    ties = np.append(0, np.cumsum(agreement[:-1] == best.repeat(lengths)))
    total = ties[bounds[1:]] - ties[starts] + (never == best)
    return (ties[1:] - ties[starts].repeat(lengths)) / total.repeat(lengths)


def person_sums(
    scores: np.ndarray, steps: np.ndarray, bounds: np.ndarray, threshold: float, averaging: str
) -> np.ndarray:
    """Nine sums for each person, from their scored rows, which are all that `estimate` needs."""
    correct = scores >= threshold
    known = knowledge(correct, bounds)
    outcome = scores if averaging == "pooled" else correct.astype(float)
    following = np.append(known[1:], 0.0)
    chances = np.append(np.diff(steps), 0)  # an unscored row between two is a chance to learn too
    following[bounds[1:] - 1] = chances[bounds[1:] - 1] = 0
    terms = [(1 - known) * following, (1 - known) * chances]
    terms += [(1 - known) * outcome**power for power in range(3)]
    terms += [known * (1 - outcome) ** power for power in range(3)]
    return np.array([known[bounds[:-1]], *(np.add.reduceat(term, bounds[:-1]) for term in terms)])


def estimate(sums: np.ndarray, weights: np.ndarray, averaging: str) -> Estimates:
    """The six parameters, with each person counted `weights` times."""
    with np.errstate(invalid="ignore", divide="ignore"):
        initial = sums[0] @ weights / weights.sum()
        if averaging == "pooled":
            _, learned, chances, *moments = sums @ weights
            return Estimates(
                initial, learned / chances, *_spread(*moments[:3]), *_spread(*moments[3:])
            )

        def over_people(rates: np.ndarray) -> tuple[float, float]:
            counted, rates = weights * ~np.isnan(rates), np.nan_to_num(rates)
            return _spread(counted.sum(), counted @ rates, counted @ rates**2)

        # The authors' program adds a step from `initial` into each person's first review.
        learn = (sums[1] + (1 - initial) * sums[0]) / (sums[2] + 1 - initial)
        guess, slip = over_people(sums[4] / sums[3]), over_people(sums[7] / sums[6])
        return Estimates(initial, over_people(learn)[0], *guess, *slip)


def _spread(count: float, total: float, squares: float) -> tuple[float, float]:
    mean = total / count
    return mean, np.sqrt(np.maximum(squares / count - mean**2, 0))


def _update(
    scores: np.ndarray, bounds: np.ndarray, offsets: np.ndarray, noise: np.ndarray, p: Estimates
) -> np.ndarray:
    """Mean and sd of mastery before, after and next, for each row, by the paper's update.

    `noise` is a pool of standard Normals, (pool, 3, SAMPLES), which each person walks through
    from their own offset. A person's trace therefore depends on nobody else's rows.
    """
    trace = np.empty((len(scores), 6))
    for person in range(len(offsets)):
        mean, sd = p.initial, 0.0
        for row in range(bounds[person], bounds[person + 1]):
            normals = noise[(offsets[person] + row - bounds[person]) % len(noise)]
            score, after, spread = scores[row], mean, sd
            if not np.isnan(score):
                total = squares = 0.0
                for sample in range(SAMPLES):
                    known = min(max(mean + sd * normals[0, sample], 0.0), 1.0)
                    guess = min(max(p.guess_mean + p.guess_sd * normals[1, sample], 0.0), 1.0)
                    slip = min(max(p.slip_mean + p.slip_sd * normals[2, sample], 0.0), 1.0)
                    right = known * (1 - slip) + (1 - known) * guess
                    wrong = known * slip + (1 - known) * (1 - guess)
                    if_right = known * (1 - slip) / right if right > 0 else known
                    if_wrong = known * slip / wrong if wrong > 0 else known
                    change = score * if_right + (1 - score) * if_wrong - mean
                    total += change
                    squares += change * change
                after = mean + total / SAMPLES
                spread = np.sqrt(max(squares / SAMPLES - (total / SAMPLES) ** 2, 0.0))
            trace[row, 0], trace[row, 1], trace[row, 2], trace[row, 3] = mean, sd, after, spread
            mean, sd = after + (1 - after) * p.learn, spread * (1 - p.learn)
            trace[row, 4], trace[row, 5] = mean, sd
    return trace


update = compiled(_update, fastmath={"reassoc", "contract", "nsz"})
