import sys

import pytest


def pytest_terminal_summary(terminalreporter):
    if torch := sys.modules.get("torch"):
        terminalreporter.write_line(f"PyTorch {torch.__version__}")


@pytest.fixture(autouse=True)
def fresh_pytorch():
    """So that a test does not depend on those before it."""
    if torch := sys.modules.get("torch"):
        torch.manual_seed(9)
        # On tensors this small, threads only wait for each other.
        torch.set_num_threads(1)
        torch.compiler.reset()
