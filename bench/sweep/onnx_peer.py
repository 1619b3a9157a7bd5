"""ONNX Runtime's fused x * sigmoid(alpha * x), with its tensors bound ahead of the timing."""

import functools
from collections.abc import Callable
from pathlib import Path

import onnxruntime
from foreign import SWISH_BETA, Peer, UnsupportedError, Workload
from onnx import TensorProto, helper

FLOAT = TensorProto.FLOAT


def model(op: str, names: list[str], elements: int) -> bytes:
    alpha = SWISH_BETA if op == "swish" else 1.0
    activated = "activated" if op == "swiglu" else "y"
    nodes = [helper.make_node("QuickGelu", ["x"], [activated], domain="com.microsoft", alpha=alpha)]
    if op == "swiglu":
        nodes.append(helper.make_node("Mul", [activated, "up"], ["y"]))
    *inputs, output = (helper.make_tensor_value_info(name, FLOAT, [elements]) for name in names)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, op, inputs, [output])
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def prepare(work: Workload, target: str) -> Callable[[], object]:
    op = work.field("op")
    if op not in ("silu", "swish", "swiglu"):
        raise UnsupportedError("no such operation")
    if work.field("type") != "f32" or not work.is_dense:
        raise UnsupportedError("its CPU kernel takes dense f32 only")
    if target not in ("neon", best_path().lower()):
        raise UnsupportedError(f"it cannot be held below {best_path()}")
    names = ["x", "up", "y"] if op == "swiglu" else ["x", "y"]
    elements = work.views[0].rows * work.views[0].cols
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(work.field("threads"))
    # Its threads would otherwise spin on through the next implementation's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model(op, names, elements), options)
    binding = session.io_binding()
    for index, name in enumerate(names):
        view = work.views[index]
        bind = binding.bind_output if name == "y" else binding.bind_input
        bind(name, "cpu", 0, FLOAT, [elements], view.data + 4 * view.offset)
    return functools.partial(session.run_with_iobinding, binding)


def best_path() -> str:
    """It has no way to ask, but always takes the widest that the CPU has."""
    flags = Path("/proc/cpuinfo").read_text().split()
    paths = {"avx512f": "AVX512", "avx2": "AVX2", "asimd": "NEON"}
    return next((path for flag, path in paths.items() if flag in flags), "baseline")


def peers(target: str) -> list[Peer]:
    description = f"{onnxruntime.__version__}, {best_path()} by the CPU's flags"
    return [Peer("onnxruntime", description, "cpu", functools.partial(prepare, target=target))]
