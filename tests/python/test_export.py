"""Exported programs, run without Sluice."""

import io
import subprocess
import sys

import onnx
import onnxruntime
import pytest
import sluice
import sluice.torch
import torch
from test_tracing import FP8, Module, everything, inputs
from torch.testing import assert_close
from torch_cases import Mlp


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(
            Mlp(),
            torch.nn.SiLU(inplace=True),
            torch.nn.Linear(8, 32),
            sluice.torch.SwiGLU(),
            sluice.torch.Swish(16, beta=0.7, axis=-1),
            sluice.torch.SwiGLU(sluice.Gating(1.702, 0.01, 0.01, 1), interleaved=True),
        )
        sluice.torch.swap(self)

    def forward(self, x):
        y = self.layers(x)
        return sluice.swiglu(sluice.swish(x, 0.5), 100 * y[:, :1])


ROWS = {"x": {0: torch.export.Dim("rows")}}


def is_sluice(node):
    return str(node.target).startswith("sluice.")


def test_every_kernel_has_a_decomposition():
    program = torch.export.export(Module(everything), inputs())
    assert any(map(is_sluice, program.graph.nodes))
    program = program.run_decompositions(sluice.torch.decompositions())
    assert not any(map(is_sluice, program.graph.nodes))
    fresh = inputs()
    assert_close(program.module()(*fresh), everything(*fresh))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_formulas_of_the_inner_kernels(dtype):
    ops, gating = torch.ops.sluice, [1.702, 2, 2, 1]
    x, up, dy = (given.to(dtype) for given in inputs())
    for op, arguments in {
        ops.swish_second_derivative: (x, -0.5, dy),
        ops.swiglu_backward_with_result: (x, up, gating, dy),
        ops.packed_swiglu_backward: (x, gating, 1, dy[:, :20]),
        ops.packed_swiglu_backward_with_result: (x, gating, 2, dy[:, :20]),
    }.items():
        assert_close(sluice.torch.decompositions()[op.default](*arguments), op(*arguments))


@pytest.mark.parametrize("dtype", [torch.int8, FP8])
def test_the_quantising_formulas_at_the_edges(dtype):
    ops, formulas = torch.ops.sluice, sluice.torch.decompositions()
    up = torch.tensor([[0, 0, 0], [1e9, -1e9, 2.5], [1, torch.nan, 1], [1, torch.inf, 1]])
    given = (torch.full_like(up, 64), up, list(sluice.Gating()), dtype)
    for op, rest in [(ops.swiglu_quantize_static, (64,)), (ops.swiglu_quantize_dynamic, (0, True))]:
        results = [f(*given, *rest) for f in (formulas[op.default], op)]
        floats = [[y.float() for y in ys] for ys in results]
        assert_close(*floats, rtol=0, atol=0, equal_nan=True)


@pytest.mark.slow
def test_a_saved_program_loads_where_sluice_is_missing(tmp_path):
    model, x = Network(), torch.randn(7, 8)
    program = torch.export.export(model, (torch.randn(3, 8),), dynamic_shapes=ROWS)
    program = program.run_decompositions(sluice.torch.decompositions())
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save((x, model(x).detach()), tmp_path / "expected.pt")
    script = """
import sys, torch
sys.modules["sluice"] = None
x, expected = torch.load("expected.pt")
torch.testing.assert_close(torch.export.load("model.pt2").module()(x), expected)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def by_dynamo(model, x):
    return torch.onnx.export(model, (x,), dynamic_shapes=ROWS, verbose=False).model_proto


def by_torchscript(model, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no TorchScript; the oldest one that is tested has")
    file = io.BytesIO()
    torch.onnx.export(model, (x,), file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize("export", [by_dynamo, by_torchscript])
def test_onnx_runtime_runs_an_exported_model(export):
    model, x = Network().eval(), torch.randn(7, 8)
    exported = export(model, torch.randn(3, 8))
    onnx.checker.check_model(exported, full_check=True)
    assert {node.domain for node in exported.graph.node} == {""}
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    (y,) = session.run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(y), model(x))
