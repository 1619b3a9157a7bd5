"""Sharded tensors, on two gloo ranks over loopback."""

import os

import sluice
import torch
import torch.distributed as dist
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.testing import assert_close


def check(mesh, function, wholes, placements):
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
    assert communication.get_total_counts() == 0
    assert y.placements == (placements[0],)
    assert torch.equal(y.full_tensor(), expected)
    assert_close(
        [g.full_tensor() for g in gradients], list(torch.autograd.grad(expected, wholes, dy))
    )


def rank_main(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    x, up = torch.randn(2, 5, 3, 8)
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
    dist.barrier()
    dist.destroy_process_group()
    # The mesh keeps gloo's threads alive, and they can abort an interpreter that is shutting down.
    os._exit(0)


def test_shards_need_no_communication(tmp_path):
    ranks = torch.multiprocessing.spawn(rank_main, (tmp_path / "store",), nprocs=2, join=False)
    while not ranks.join():
        pass
    assert [process.exitcode for process in ranks.processes] == [0, 0]
