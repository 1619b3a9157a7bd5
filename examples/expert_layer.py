"""A mixture-of-experts layer in the padded layout of inference engines, trained for a few steps.

Each expert has a row for every token, so shapes never depend on the routing and no token is
dropped. Most rows are then dead, and here they hold whatever the allocator left in them.
"""

from typing import Any

import sluice.torch
import torch
from torch import Tensor, nn


class MaskedMatmul(torch.autograd.Function):
    """Each expert's live rows times its matrix. It stands in for an engine's grouped product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, counts: Tensor, *matrices: Tensor) -> Tensor:
        ctx.save_for_backward(x, counts, *matrices)
        y = x.new_empty(*x.shape[:2], matrices[0].shape[1])
        for expert, count in enumerate(counts.tolist()):
            if count > 0:
                torch.mm(x[expert, :count], matrices[expert], out=y[expert, :count])
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, counts, *matrices = ctx.saved_tensors
        dx = MaskedMatmul.apply(dy, counts, *(matrix.T for matrix in matrices))
        dmatrices = [
            x[expert, :count].T @ dy[expert, :count] if count > 0 else None
            for expert, count in enumerate(counts.tolist())
        ]
        return dx, None, *dmatrices


def random_matrices(experts: int, rows: int, cols: int) -> nn.ParameterList:
    return nn.ParameterList(torch.randn(rows, cols) * rows**-0.5 for _ in range(experts))


class ExpertLayer(nn.Module):
    def __init__(self, experts: int, width: int, hidden: int, top_k: int = 2) -> None:
        super().__init__()
        self.experts, self.top_k = experts, top_k
        self.router = nn.Linear(width, experts, bias=False)
        self.gate_up = random_matrices(experts, width, 2 * hidden)
        self.down = random_matrices(experts, hidden, width)

    def route(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's weights and experts, both [tokens, top_k]."""
        logits, chosen = self.router(x).topk(self.top_k)
        return logits.softmax(-1), chosen

    def forward(self, x: Tensor) -> Tensor:
        weights, chosen = self.route(x)
        # A token takes the next free row of each of its experts.
        taken = nn.functional.one_hot(chosen, self.experts).sum(1).cumsum(0)
        places, counts = (chosen, taken.gather(1, chosen) - 1), taken[-1].int()
        rows = x.new_empty(self.experts, *x.shape).index_put_(places, x[:, None])
        row_weights = weights.new_empty(self.experts, len(x)).index_put_(places, weights)
        return self.apply_experts(rows, row_weights, counts)[places].sum(1)

    def apply_experts(self, rows: Tensor, weights: Tensor, counts: Tensor) -> Tensor:
        gate_up = MaskedMatmul.apply(rows, counts, *self.gate_up)
        # The down projection is linear, so the routing weight may come before it.
        if torch.is_grad_enabled():
            hidden = sluice.torch.swiglu(gate_up, weights=weights, counts=counts)
        else:
            # In place, since a new result would have its dead rows set to zero.
            gate, up = gate_up.chunk(2, -1)
            hidden = sluice.swiglu(gate, up, weights=weights, counts=counts, out=gate)
        return MaskedMatmul.apply(hidden, counts, *self.down)


def train(steps: int) -> list[float]:
    """The losses of a layer that learns to imitate another."""
    torch.manual_seed(0)
    teacher, student = (ExpertLayer(experts=16, width=64, hidden=96) for _ in range(2))
    x = torch.randn(128, 64)
    wanted = teacher(x).detach()
    optimizer = torch.optim.Adam(student.parameters(), lr=3e-3)
    losses = []
    for _ in range(steps):
        loss = nn.functional.mse_loss(student(x), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    first, *_, last = train(steps=50)
    print(f"The loss fell from {first:.4f} to {last:.4f}.")
