"""Vectors as small whole numbers.

A dot product of such vectors is exact in float32, so a search gives the same scores whatever the
order of summation, the other queries or the number of threads. They also take one byte a dimension.
"""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.int8]
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

# The root mean square of a component. It leaves room for components of six times that size.
_SPREAD = 20


def quantise(vectors: Floats) -> Vectors:
    """(n, d) floats of any length -> (n, d) int8 of one length."""
    for _ in range(3):  # clipping an outlier shortens the vector, so stretch it again
        size = np.sqrt(np.mean(np.square(vectors), axis=-1, keepdims=True))
        vectors = np.clip(vectors * (_SPREAD / np.maximum(size, 1e-12)), -127, 127)
    return np.rint(vectors).astype(np.int8)


def unit(dimension: int) -> int:
    """The dot product that stands for a cosine of 1."""
    return _SPREAD * _SPREAD * dimension


def cosines(left: Vectors, right: Vectors) -> Floats:
    """(n, d) against (m, d) or (d,) -> (n, m) or (n,)."""
    products: Floats = left.astype(np.float32) @ right.astype(np.float32).T
    return products / np.float32(unit(left.shape[-1]))
