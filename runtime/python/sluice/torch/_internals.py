"""Every private name of PyTorch's that the package uses.

Each has no public counterpart, or one that costs more than a row of work.
"""

from typing import Any

import torch
from torch import nn
from torch._functorch.utils import enable_single_level_autograd_function
from torch.nested._internal.nested_tensor import NestedTensor as JaggedTensor
from torch.nested._internal.ops import extract_kwargs as structure_of_jagged

__all__ = ["JaggedTensor", "enable_single_level_autograd_function", "structure_of_jagged"]

are_transforms_active = torch._C._are_functorch_transforms_active
# Each says whether something on this thread must see every operator.
WATCHERS = (torch._C._len_torch_dispatch_stack, torch._C._is_tracing, are_transforms_active)

# Takes a sequence of tensors that are about to be overwritten.
increment_versions = torch._C._increment_version

# The variable of torch.autograd.forward_ad that is negative while no tensor can have a tangent.
DUAL_LEVEL = "_current_level"


@torch.compiler.assume_constant_result
def is_in_dual_level() -> bool:
    return bool(getattr(torch.autograd.forward_ad, DUAL_LEVEL) >= 0)


@torch.compiler.assume_constant_result
def is_in_transform() -> bool:
    return bool(are_transforms_active())


@torch.compiler.assume_constant_result
def is_exporting() -> bool:
    """Dynamo in PyTorch 2.11 takes a direct call for true, whatever it is doing."""
    return bool(torch.compiler.is_exporting())


def bind_backward(function: Any) -> None:
    """Spares each backward call of an autograd Function the search for its method."""
    function._backward_cls.apply = function.backward


def has_hooks(module: nn.Module) -> bool:
    """Whether calling the module does more than run the forward of its class."""
    everywhere = nn.modules.module
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or everywhere._global_forward_hooks
        or everywhere._global_forward_pre_hooks
        or everywhere._global_backward_hooks
        or everywhere._global_backward_pre_hooks
        or "forward" in module.__dict__
    )
