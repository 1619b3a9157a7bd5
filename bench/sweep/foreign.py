"""What a peer written in Python sees of the harness; bench/entry.h is the other side."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

SWISH_BETA = 1.702


class UnsupportedError(Exception):
    pass


class View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        *(
            (name, ctypes.c_int64)
            for name in ("rows", "cols", "row_stride", "col_stride", "offset")
        ),
    )


class Workload(ctypes.Structure):
    _fields_ = (
        ("cell", ctypes.c_char_p),
        ("inputs", ctypes.c_int),
        ("operands", ctypes.c_int),
        ("views", ctypes.POINTER(View)),
        ("cuda_stream", ctypes.c_void_p),
    )

    def field(self, name: str) -> str:
        names = ("op", "type", "shape", "layout", "values", "threads")
        return str(self.cell.decode().split("/")[names.index(name)])

    @property
    def is_dense(self) -> bool:
        views = self.views[: self.operands]
        return all((view.row_stride, view.col_stride) == (view.cols, 1) for view in views)

    @property
    def beta_shape(self) -> tuple[int, int]:
        """The rows and columns of a learnable op's betas."""
        _, _, channels = self.field("layout").partition("channels_")
        return (1, self.views[0].cols) if channels == "last" else (int(channels or 1), 1)


@dataclass
class Peer:
    name: str
    description: str  # its version and vector path
    runs_on: str
    prepare: Callable[[Workload], Callable[[], object]]
