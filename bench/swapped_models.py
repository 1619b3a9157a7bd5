"""Step time and peak memory of whole models, stock and swapped, in interleaved rounds."""

import argparse
import copy
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sluice
import sluice.torch
import torch
import torchvision
from transformers import AutoModelForCausalLM

Step = Callable[[Any], object]


def peak_bytes(step: Step, model: Any) -> int:
    """The most that PyTorch's allocator held during a step, beyond what it held before."""
    model.zero_grad()
    with torch.profiler.profile(profile_memory=True) as profile:
        step(model)
        model.zero_grad()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        profile.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    changes = sorted((e for e in events if e["name"] == "[memory]"), key=lambda e: e["ts"])
    before = changes[0]["args"]["Total Allocated"] - changes[0]["args"]["Bytes"]
    return int(max(change["args"]["Total Allocated"] for change in changes) - before)


def seconds(step: Step, model: Any) -> float:
    # One thread's processor time leaves out whatever else the machine is running.
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    step(model)
    model.zero_grad()
    return clock() - start


def smollm2_training(args: argparse.Namespace) -> tuple[Any, Step]:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, args.dtype)).train()
    ids = torch.randint(model.config.vocab_size, (1, args.tokens))
    return model, lambda model: model(ids, labels=ids, use_cache=False).loss.backward()


def efficientnet_inference(args: argparse.Namespace) -> tuple[Any, Step]:
    dtype = getattr(torch, args.dtype)
    images = torch.randn(args.images, 3, 224, 224, dtype=dtype)
    model = torchvision.models.efficientnet_b0().to(dtype)
    # Untrained statistics would shrink the activations to subnormals, which no real model has.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        model(images)
    return model.eval(), torch.no_grad()(lambda model: model(images))


def compile_in_place(model: Any) -> None:
    """A language model's layers share one graph, which spares minutes of compiling."""
    for part in model.model.layers if hasattr(model, "model") else [model]:
        part.compile(fullgraph=True)


WORKLOADS = {"smollm2": smollm2_training, "efficientnet": efficientnet_inference}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=WORKLOADS, default=[*WORKLOADS])
    parser.add_argument("--modes", nargs="+", choices=["eager", "compiled"])
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--tokens", type=int, default=512)
    parser.add_argument("--images", type=int, default=4)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(f"{sluice.target()}, {args.threads} threads, {args.dtype}, PyTorch {torch.__version__}")
    for name in args.models:
        stock, step = WORKLOADS[name](args)
        ours = copy.deepcopy(stock, {id(weight): weight for weight in stock.parameters()})
        sluice.torch.swap(ours)
        for mode in sorted(args.modes or ["eager", "compiled"], reverse=True):
            for model in (stock, ours):
                if mode == "compiled":
                    compile_in_place(model)
                seconds(step, model)
            pairs = [(seconds(step, stock), seconds(step, ours)) for _ in range(args.rounds)]
            before, after = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
            ratio = statistics.median(theirs / mine for theirs, mine in pairs)
            peaks = [peak_bytes(step, model) / 1e6 for model in (stock, ours)]
            print(
                f"{name:13}{mode:9} stock {before:6.0f} ms {peaks[0]:7.1f} MB"
                f"   swapped {after:6.0f} ms {peaks[1]:7.1f} MB   {ratio:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
