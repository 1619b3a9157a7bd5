"""The manual's Python snippets, and the swap into a Llama-style model."""

import re
import subprocess
import sys
from pathlib import Path

import torch
from swap_into_llama import SluiceMlp, with_sluice
from transformers import LlamaConfig, LlamaForCausalLM

ROOT = Path(__file__).parents[2]


def test_snippets_run():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    snippets = re.findall(r"(?s)```python\n(.*?)```", "".join(page.read_text() for page in pages))
    assert snippets
    for snippet in snippets:
        subprocess.run([sys.executable, "-c", snippet], check=True)


def test_a_llama_with_random_weights_keeps_its_logits():
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=99,
        hidden_size=64,
        intermediate_size=176,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    stock = LlamaForCausalLM(config).eval()
    ours = with_sluice(stock)
    assert [isinstance(model.model.layers[0].mlp, SluiceMlp) for model in (stock, ours)] == [
        False,
        True,
    ]
    ids = torch.randint(99, (2, 11))
    torch.testing.assert_close(ours(ids).logits, stock(ids).logits)
