"""The upper layer: which cells form a cluster."""

import numpy as np
from scipy.cluster.vq import vq

_LEAST_MEAN_SIZE = 3
"""The index often keeps rising with k, and a cell alone has nobody to share its load with."""
_MOST_PASSES = 100


def group(xy_m: np.ndarray, load: np.ndarray) -> np.ndarray:
    """Each cell's cluster, by k-means on positions that starts from the k most loaded cells.

    `xy_m` has a row per cell. The k with the highest Calinski-Harabasz index wins.
    """
    xy_m = np.asarray(xy_m, np.float64)
    by_load = xy_m[np.argsort(-load, kind="stable")]
    # Sectors share a position, and two equal starts would leave a cluster empty.
    starts_m = by_load[np.sort(np.unique(by_load, axis=0, return_index=True)[1])]
    most = min(len(xy_m) // _LEAST_MEAN_SIZE, len(starts_m))
    return max(
        (_k_means(xy_m, starts_m[:k]) for k in range(2, most + 1)),
        key=lambda labels: calinski_harabasz(xy_m, labels),
        default=np.zeros(len(xy_m), int),
    )


def calinski_harabasz(xy_m: np.ndarray, labels: np.ndarray) -> float:
    """The spread between clusters over that within them, each per degree of freedom."""
    centres_m, k = _centres_m(xy_m, labels)[labels], labels.max() + 1
    between, within = ((centres_m - xy_m.mean(0)) ** 2).sum(), ((xy_m - centres_m) ** 2).sum()
    return float(between * (len(xy_m) - k) / max(within * (k - 1), 1e-9))


def _k_means(xy_m: np.ndarray, centres_m: np.ndarray) -> np.ndarray:
    """A cluster that loses all its cells is dropped."""
    for _ in range(_MOST_PASSES):
        labels = np.unique(vq(xy_m, centres_m)[0], return_inverse=True)[1]
        before_m, centres_m = centres_m, _centres_m(xy_m, labels)
        if np.array_equal(before_m, centres_m):
            break
    return labels


def _centres_m(xy_m: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(labels, axis) / np.bincount(labels) for axis in xy_m.T], 1)
