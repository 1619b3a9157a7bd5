"""Sharded tensors, on two gloo ranks over loopback."""

import copy
import os
from functools import partial

import sluice
import sluice.torch
import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.testing import assert_close
from torch_cases import Mlp


def check(mesh, function, wholes, placements, communicates=False):
    wholes = [whole.clone().requires_grad_() for whole in wholes]
    shards = [
        distribute_tensor(w.detach(), mesh, [p]).requires_grad_()
        for w, p in zip(wholes, placements, strict=True)
    ]
    expected = function(*wholes)
    dy = torch.randn_like(expected)
    sharded_dy = distribute_tensor(dy, mesh, placements[:1])
    with CommDebugMode() as communication:
        y = function(*shards)
        gradients = torch.autograd.grad(y, shards, sharded_dy)
    assert (communication.get_total_counts() > 0) == communicates
    assert communicates or y.placements == (placements[0],)
    assert torch.equal(y.full_tensor(), expected)
    assert_close(
        [g.full_tensor() for g in gradients], list(torch.autograd.grad(expected, wholes, dy))
    )


def check_quantising(mesh):
    whole = torch.randn(4, 128)
    for dim, group, communicates in [(0, 0, False), (1, 64, False), (1, 128, True), (1, 0, True)]:
        x = distribute_tensor(whole, mesh, [Shard(dim)])
        with CommDebugMode() as communication:
            results = sluice.swiglu_quantize(x, x, torch.int8, group=group)
        assert (communication.get_total_counts() > 0) == communicates
        expected = sluice.swiglu_quantize(whole, whole, torch.int8, group=group)
        assert_close([result.full_tensor() for result in results], list(expected), rtol=0, atol=0)


def check_experts(mesh):
    x, up = torch.randn(2, 4, 3, 64)
    weights, counts = torch.rand(4, 3), torch.tensor([3, 0, 1, 2], dtype=torch.int32)

    def by_expert(whole):
        return distribute_tensor(whole, mesh, [Shard(0)])

    def experts(gate, up, weights):
        given = by_expert_counts if isinstance(gate, DTensor) else counts
        return sluice.swiglu(gate, up, weights=weights, counts=given)

    def quantize(x, counts, scales):
        options = {"counts": counts, "global_scale": scales, "scale_layout": "tiled"}
        return sluice.swiglu_quantize(x, x, "nvfp4", **options)

    by_expert_counts = by_expert(counts)
    check(mesh, experts, [x, up, weights], [Shard(0)] * 3)
    check(mesh, lambda x, w: sluice.torch.swiglu(x, weights=w), [x, weights], [Shard(1)] * 2)
    wholes = (x, counts, weights[:, 0] + 1)
    shards = [*map(by_expert, wholes)]
    with CommDebugMode() as communication:
        results = quantize(*shards)
    assert communication.get_total_counts() == 0
    for result, whole in zip(results, quantize(*wholes), strict=True):
        expected = whole.chunk(2)[mesh.get_rank()]
        assert torch.equal(result.to_local().view(torch.uint8), expected.view(torch.uint8))


def check_a_swapped_mlp(mesh):
    stock, x = Mlp(), torch.randn(3, 8, requires_grad=True)
    ours = copy.deepcopy(stock)
    assert sluice.torch.swap(ours)[""] == "SwiGLU"
    plan = {"gate": ColwiseParallel(), "up": ColwiseParallel(), "down": RowwiseParallel()}
    results = [model(x) for model in (parallelize_module(ours, mesh, plan), stock)]
    assert_close(*([y + 0, *torch.autograd.grad(y.sum(), x)] for y in results))


def rank_main(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    x, up = torch.randn(2, 5, 3, 8)
    interleaved = partial(sluice.torch.swiglu, interleaved=True)
    for dim in range(3):
        shard = Shard(dim)
        check(mesh, sluice.silu, [x], [shard])
        check(mesh, lambda x: sluice.swish(x, 0.5), [x], [shard])
        check(
            mesh, lambda gate, up: sluice.swiglu(gate, up, sluice.GPT_OSS), [x, up], [shard, shard]
        )
        check(mesh, sluice.swish, [x, torch.rand(1)], [shard, Replicate()])
        check(
            mesh, sluice.swish, [x, torch.rand(3)], [shard, Shard(0) if dim == 1 else Replicate()]
        )
        check(mesh, lambda x: sluice.torch.silu(x * 2, inplace=True), [x], [shard])
        check(mesh, interleaved, [x], [shard])
        check(mesh, sluice.torch.swiglu, [x], [shard], communicates=dim == 2)
    # Shards of three columns would part a pair.
    check(mesh, interleaved, [x[..., :6]], [Shard(2)], communicates=True)
    square = torch.randn(4, 4)
    for axis in range(2):
        betas = Shard(0) if axis == 0 else Replicate()
        check(mesh, partial(sluice.swish, axis=axis), [square, torch.rand(4)], [Shard(0), betas])
    check_quantising(mesh)
    check_experts(mesh)
    check_a_swapped_mlp(mesh)
    dist.barrier()
    dist.destroy_process_group()
    # The mesh keeps gloo's threads alive, and they can abort an interpreter that is shutting down.
    os._exit(0)


def test_shards_communicate_only_where_they_must(tmp_path):
    ranks = torch.multiprocessing.spawn(rank_main, (tmp_path / "store",), nprocs=2, join=False)
    while not ranks.join():
        pass
    assert [process.exitcode for process in ranks.processes] == [0, 0]
