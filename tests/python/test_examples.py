"""The manual's Python snippets, and the examples."""

import re
import subprocess
import sys
from pathlib import Path

import expert_layer
import expert_peers
import swap_into_llama
import torch
from transformers import LlamaConfig, LlamaForCausalLM

ROOT = Path(__file__).parents[2]


def test_snippets_run():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    snippets = re.findall(r"(?s)```python\n(.*?)```", "".join(page.read_text() for page in pages))
    assert snippets
    for snippet in snippets:
        subprocess.run([sys.executable, "-c", snippet], check=True)


def test_the_example_halves_what_a_llama_saves():
    config = LlamaConfig(
        vocab_size=99,
        hidden_size=64,
        intermediate_size=176,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    stock, ids = LlamaForCausalLM(config), torch.randint(99, (2, 11))
    ours, changed = swap_into_llama.swapped_copy(stock)
    assert [*changed.values()] == ["SwiGLU", "SiLU"] * 2
    torch.testing.assert_close(ours(ids).logits, stock(ids).logits)
    activation = 2 * 11 * 176 * 4
    saved = [swap_into_llama.saved_by_mlps(model, ids) for model in (stock, ours)]
    assert saved == [2 * 4 * activation, 2 * 2 * activation]


def test_the_expert_layer_matches_stock_pytorch_and_learns():
    layer = expert_layer.ExpertLayer(experts=16, width=24, hidden=37)
    x, dy = torch.randn(9, 24, requires_grad=True), torch.randn(9, 24)
    # This fills every new tensor, and so every dead row, with NaN.
    torch.use_deterministic_algorithms(True)
    try:
        results = [layer(x), expert_peers.expert_by_expert(layer, x)]
        leaves = [x, *layer.parameters()]
        gradients = [torch.autograd.grad(y, leaves, dy, allow_unused=True) for y in results]
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*gradients)
    with torch.no_grad():
        assert torch.equal(layer(x), results[0])
    first, *_, last = expert_layer.train(steps=20)
    assert last < first / 2
