"""The harness with its Python peers: worker.py HARNESS [--without-python-peers] ARGUMENT..."""

import ctypes
import importlib
import importlib.util
import sys
from collections.abc import Callable

from foreign import Peer, UnsupportedError, Workload

# Each module of peers, and the package that it needs.
MODULES = {"torch_peers": "torch", "engine_peers": "torch", "onnx_peer": "onnxruntime"}

callbacks: list[object] = []  # the harness holds pointers to these


def register(harness: ctypes.CDLL, peer: Peer) -> None:
    latest: list[Callable[[], object]] = []
    reason = ctypes.create_string_buffer(500)

    def prepare(address: int) -> int | None:
        latest.clear()
        try:
            latest.append(peer.prepare(Workload.from_address(address)))
        except Exception as error:  # noqa: BLE001 - the results name it, with its cause
            cause = str(error) if isinstance(error, UnsupportedError) else f"failed: {error!r}"
            reason.value = cause.encode("ascii", "replace")[: len(reason) - 1]
            return ctypes.addressof(reason)
        return None

    def run(times: int) -> None:
        (once,) = latest
        for _ in range(times):
            once()

    functions = (
        ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(prepare),
        ctypes.CFUNCTYPE(None, ctypes.c_int64)(run),
    )
    callbacks.append(functions)
    harness.sluice_bench_add_peer(
        peer.name.encode(), peer.description.encode(), peer.runs_on.encode(), *functions
    )


def main() -> int:
    # First, so that the newer libstdc++ of its C++ peers is the one in use.
    harness = ctypes.CDLL(sys.argv[1])
    arguments = [word for word in sys.argv[1:] if word != "--without-python-peers"]
    if arguments == sys.argv[1:]:
        target = next(word for word in arguments[1:] if not word.startswith("--"))
        for module, package in MODULES.items():
            if target != "opencl" and importlib.util.find_spec(package):
                for peer in importlib.import_module(module).peers(target):
                    register(harness, peer)
    argv = (ctypes.c_char_p * len(arguments))(*(word.encode() for word in arguments))
    return int(harness.sluice_bench_main(len(arguments), argv))


if __name__ == "__main__":
    sys.exit(main())
