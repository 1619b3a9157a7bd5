"""Swaps Sluice into a pretrained Llama-style model, and compares it with the stock one."""

import argparse
import collections
import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import sluice
import sluice.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

QUESTION = "Explain in a few sentences what a sluice gate does."


def swapped_copy(stock: Any) -> tuple[Any, dict[str, str]]:
    """The copy, which shares its weights, is only for the comparison: swap() works in place."""
    model = copy.deepcopy(stock, {id(weight): weight for weight in stock.parameters()})
    return model, sluice.torch.swap(model)


def saved_by_mlps(model: Any, ids: torch.Tensor) -> int:
    """The bytes of intermediate-width activations that a forward pass keeps for backward."""
    width = model.config.intermediate_size
    weights = {weight.data_ptr() for weight in model.parameters()}
    saved = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        if tensor.shape[-1:] == (width,) and storage.data_ptr() not in weights:
            saved[storage.data_ptr()] = storage
        return tensor.detach()

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda t: t):
        model(ids)
    return sum(storage.nbytes() for storage in saved.values())


def race(label: str, stock: Callable[[], object], ours: Callable[[], object], rounds: int) -> None:
    def seconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    pairs = [(seconds(stock), seconds(ours)) for _ in range(rounds)]
    before, after = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(theirs / mine for theirs, mine in pairs)
    print(f"{label:34} stock {before:8.2f} ms   Sluice {after:8.2f} ms   {ratio:.2f}x")


def time_both(stock: Any, ours: Any, tokens: int, rounds: int) -> None:
    config = stock.config
    gate, up = torch.randn(2, 1, tokens, config.intermediate_size, dtype=stock.dtype)
    layers = range(config.num_hidden_layers)
    race(
        f"{tokens} tokens, all the activations",
        lambda: sum((torch.nn.functional.silu(gate) * up).ndim for _ in layers),
        lambda: sum(sluice.swiglu(gate, up).ndim for _ in layers),
        5 * rounds,
    )
    ids = torch.randint(config.vocab_size, (1, tokens))
    race(f"{tokens} tokens, whole forward pass", lambda: stock(ids), lambda: ours(ids), rounds)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a name on the hub, or a folder",
    )
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--rounds", type=int, default=11, help="of timing; 0 skips it")
    args = parser.parse_args()
    stock = AutoModelForCausalLM.from_pretrained(args.model, dtype=getattr(torch, args.dtype))
    ours, changed = swapped_copy(stock)
    if not changed:
        raise SystemExit("this model has no SiLU to replace")
    print(f"Replaced: {dict(collections.Counter(changed.values()))}\n")

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    expected, actual = (
        model.generate(**prompt, max_new_tokens=48, do_sample=False) for model in (stock, ours)
    )
    print(tokenizer.decode(actual[0, prompt["input_ids"].shape[1] :]))
    logits = stock(expected).logits
    difference = (ours(expected).logits - logits).abs().max()
    print(f"\nLogits reach {logits.abs().max():.1f}, and differ by at most {difference:.2g}.")
    is_same = torch.equal(expected, actual)
    print(f"The greedy text is {'the same' if is_same else 'different'}.")
    before, after = (saved_by_mlps(model, expected) / 1e6 for model in (stock, ours))
    print(f"For backward, the MLPs save {before:.1f} MB stock, and {after:.1f} MB swapped.")

    if args.rounds:
        print(f"\nOn {sluice.target()} with {torch.get_num_threads()} threads:")
        for tokens in (1, 256):
            time_both(stock, ours, tokens, args.rounds)
        print("Matrix products take most of a forward pass, so the whole model gains little.")
    if args.dtype == "float32" and not is_same:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
