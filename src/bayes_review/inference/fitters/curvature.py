"""The Normal that matches a log density's curvature, from differences of its gradient."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
from scipy import sparse

type Density = Callable[[np.ndarray], tuple[float, np.ndarray]]
type Scale = Any  # a matrix, dense or sparse: scale @ scale.T is the covariance

CORES = joblib.cpu_count()
MANY_DIMENSIONS = 50
NO_GROUPS = np.empty((0, 0), int)
WIDEST_SD = 3.0  # on the unconstrained scale, for directions in which the density is flat


def on_every_core(function: Callable[[Any], Any], points: np.ndarray) -> list[Any]:
    pool = ThreadPoolExecutor(CORES)
    try:
        # Batches are few enough to cost nothing, and short enough for Ctrl-C to be prompt.
        batches = np.array_split(points, min(len(points), 4 * CORES + len(points) // 64))
        results = pool.map(lambda batch: [function(point) for point in batch], batches)
        return [result for batch in results for result in batch]
    finally:
        pool.shutdown(cancel_futures=True)


def local_scale(
    density: Density, point: np.ndarray, groups: np.ndarray, step: float = 1e-6
) -> Scale:
    """The scale whose precision is the density's curvature at a point.

    Each row of `groups` holds the coordinates of one group. Groups touch one another only through
    the other, shared, coordinates. So one gradient probes every group at once, and the work and
    the memory grow with their number, not its square.
    """
    size = point.size
    shared = np.setdiff1d(np.arange(size), groups)
    probes = np.zeros((1 + len(shared) + groups.shape[1], size))
    for probe, coordinates in zip(probes[1:], [*shared, *groups.T], strict=True):
        probe[coordinates] = step
    gradients = np.nan_to_num([density(each)[1] for each in point + probes])
    by_shared, by_member = np.split((gradients[0] - gradients[1:]) / step, [len(shared)])
    if not groups.size:
        return _inverse_root(by_shared)

    within = _inverse_root(by_member[:, groups].transpose(1, 0, 2))
    coupling = by_shared[:, groups].transpose(1, 2, 0)
    response = -within @ (within.mT @ coupling)  # how each group's mode follows the shared ones
    root = _inverse_root(by_shared[:, shared] + np.einsum("gms,gmt->st", coupling, response))
    diagonal = sparse.bsr_array((within, np.arange(len(groups)), np.arange(len(groups) + 1)))
    scale = sparse.block_array(
        [[root, None], [(response @ root).reshape(groups.size, -1), diagonal]],
        format="csr",
    )[np.argsort(np.append(shared, groups))]
    return scale.toarray() if size < MANY_DIMENSIONS else scale


def _inverse_root(precision: np.ndarray) -> np.ndarray:
    curvature, axes = np.linalg.eigh((precision + precision.mT) / 2)
    return axes / np.sqrt(np.maximum(np.abs(curvature), WIDEST_SD**-2))[..., None, :]
