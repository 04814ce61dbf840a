"""A .npy file of vectors that may be larger than memory."""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from streamer.vectors import Vectors


def write_vectors(path: Path, count: int, pieces: Iterable[Vectors]) -> Vectors:
    """Write `count` vectors that come in one piece or more, and return them memory-mapped."""
    with path.open("wb") as file:
        for piece in pieces:
            if not file.tell():
                header = {
                    "descr": dtype_to_descr(piece.dtype),
                    "fortran_order": False,
                    "shape": (count, piece.shape[1]),
                }
                write_array_header_1_0(file, header)
            file.write(piece.tobytes())
    return VectorFile(path).mapped


class VectorFile:
    """Reads a few vectors at a time. A memory map would soon hold the whole file, since it maps many pages for one."""

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.mapped: Vectors = np.asarray(mapped)  # for reading all of them
        self.dimension: int = mapped.shape[1]
        self._path = path
        self._offset: int = mapped.offset
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def read(self, start: int, stop: int) -> Vectors:
        size, place = (stop - start) * self.dimension, self._offset + start * self.dimension
        if len(data := os.pread(self._descriptor, size, place)) < size:
            with self._path.open("rb") as file:  # the cache makes a cut file again, under the same name
                os.dup2(file.fileno(), self._descriptor, inheritable=False)
            if len(data := os.pread(self._descriptor, size, place)) < size:
                raise OSError(f"{self._path} has been cut short")
        return np.frombuffer(data, np.int8).reshape(stop - start, self.dimension)
