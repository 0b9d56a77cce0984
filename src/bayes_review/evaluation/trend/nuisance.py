"""Least squares that finds the effects of items and the calendar in a column."""

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

MOST_STEPS = 5000


class Unsolved(ArithmeticError):
    """A solver did not converge."""


def repeated_items(rows: pd.DataFrame) -> np.ndarray | None:
    """A code for each item. Those seen once share one, since their own would cancel their row."""
    if "item" not in rows:
        return None
    codes = pd.factorize(rows["item"], sort=True)[0] + 1
    codes[np.bincount(codes)[codes] < 2] = 0
    return codes if (codes != codes[:1]).any() else None


def calendar_curves(rows: pd.DataFrame) -> np.ndarray | None:
    """Splines of the `day`, and of the time since the item's first review."""
    days = rows["day"]
    if days.nunique() < 2:
        return None
    curves = [_splines(days, 6), days.isna().to_numpy(float)[:, None]]
    if "item" in rows:
        lateness = np.log1p(days - days.groupby(rows["item"].to_numpy()).transform("min"))
        curves += [_splines(lateness, 2)] if lateness.nunique() > 1 else []
    return np.hstack(curves)


def _splines(values: pd.Series, pieces: int) -> np.ndarray:
    knots = np.unique(np.nanquantile(values, np.linspace(0, 1, pieces + 1)))
    filled = values.fillna(knots[0]).to_numpy()
    return BSpline.design_matrix(filled, np.pad(knots, 3, "edge"), 3).toarray()


def without_effects(
    columns: np.ndarray,
    history: np.ndarray,
    item: np.ndarray | None,
    curves: np.ndarray | None,
    pooling: float = 0.0,
) -> np.ndarray:
    """Each column less the centred effects of items and curves. Histories keep their own levels.

    Those levels are fitted too, each as if it had `pooling` more rows at the average.
    """
    columns = columns.copy()
    if item is None and curves is None:
        return columns
    rows = np.arange(len(history) + 1)
    item = np.zeros_like(history) if item is None else item
    histories, items = (csr_array((np.ones(len(each)), each, rows)) for each in (history, item))
    shrink = 1 / np.maximum(np.bincount(history) + pooling, 1)

    def demean(values: np.ndarray) -> np.ndarray:
        return values - (shrink[:, None] * (histories.T @ values))[history]

    # Orthonormal curves can be solved for exactly, which leaves only the items to iterate on.
    curves = np.zeros((len(history), 0)) if curves is None else curves - curves.mean(axis=0)
    flat = demean(curves)
    sizes, axes = np.linalg.eigh(curves.T @ flat)
    distinct = sizes > 1e-9 * len(history)
    axes = axes[:, distinct] / np.sqrt(sizes[distinct])
    overlap, meetings = items.T @ flat @ axes, items.T @ histories
    met, counts = meetings.T, np.maximum(np.bincount(item), 1)

    def normal(each: np.ndarray) -> np.ndarray:
        # The tiny ridge settles effects that the data leave free.
        own = (counts + 1e-7) * each
        return own - meetings @ (shrink * (met @ each)) - overlap @ (each @ overlap)

    matrix, jacobi = (
        LinearOperator((len(counts),) * 2, each, dtype=float)
        for each in (normal, lambda each: each / counts)
    )
    for column, totals in zip(columns.T, (items.T @ demean(columns)).T, strict=True):
        along = column @ flat @ axes
        eases, unsettled = cg(
            matrix, totals - overlap @ along, rtol=1e-5, atol=1e-8, maxiter=MOST_STEPS, M=jacobi
        )
        if unsettled:
            raise Unsolved
        effects = eases[item] + curves @ (axes @ (along - eases @ overlap))
        column -= effects - effects.mean()
    return columns
