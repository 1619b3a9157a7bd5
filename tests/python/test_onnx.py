"""The ONNX package's own node tests."""

import numpy as np
import sluice
from onnx import helper
from onnx.backend.test.case import node

KERNELS = {
    "Swish": lambda x, alpha=1.0: sluice.swish(x, alpha),
    "SwiGLU": lambda gate, up, alpha=1.0: sluice.swiglu(gate, up, sluice.Gating(beta=alpha)),
}


def test_node_tests():
    # Importing a case registers it; collect_testcases() would build those of every operator.
    from onnx.backend.test.case.node import swiglu, swish  # noqa: F401

    tested = set()
    for case in node._NodeTestCases:
        first, *rest = case.model.graph.node
        if rest or first.op_type not in KERNELS:
            continue
        attributes = {a.name: helper.get_attribute_value(a) for a in first.attribute}
        for inputs, (expected,) in case.data_sets:
            actual = KERNELS[first.op_type](*inputs, **attributes)
            np.testing.assert_allclose(
                actual, expected, case.rtol, case.atol, err_msg=case.name, strict=True
            )
            tested.add(first.op_type)
    assert tested == set(KERNELS)
