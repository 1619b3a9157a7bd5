"""Who counts as a peer in a sweep, and which cells its headline covers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import plan
import pytest
import report
import results
import sweep
from harness import HarnessError, measure
from results import Cell, Measurement, Run

CELL = Cell("silu", "f32", 1, 2048)
REPLAY = "import sys; open(sys.argv[2].partition('=')[2], 'w').write(sys.argv[1])"


def measured(**timings):
    """What the sweep makes of a harness that reports these (nanoseconds, ulp, wrong)."""
    benchmarks = [
        {"name": f"{CELL}/{name}/real_time", "real_time": time, "ulp": ulp, "wrong": wrong}
        for name, (time, ulp, wrong) in timings.items()
    ]
    output = json.dumps({"context": {}, "benchmarks": benchmarks})
    return measure([sys.executable, "-c", REPLAY, output], "avx2", [CELL], 1, 0.1)[1]


def test_a_wrong_peer_is_named_and_not_counted(capsys, tmp_path):
    found = measured(sluice=(10, 2, 0), rough=(30, 1e30, 0), broken=(5, 1e30, 1))
    results.save([Run("here", "today", "avx2", measurements=found)], tmp_path / "sweep.json")
    (run,) = results.load(tmp_path / "sweep.json")
    assert run.measurements[0].fastest_peer() == "rough"
    assert run.measurements[0].lead() == 3
    sweep.print_summary(run)
    for text in (capsys.readouterr().out, report.page([run])):
        assert "broken is not counted in 1 cell, where it gave wrong results" in text
        assert "rough is not counted" not in text


def test_a_wrong_result_of_ours_stops_the_sweep():
    with pytest.raises(HarnessError, match="sluice_fast gave wrong results"):
        measured(sluice=(10, 2, 0), sluice_fast=(5, 1e30, 1))


def test_the_headline_covers_the_standard_cells_alone():
    def with_lead(cell):
        lead = 3 if cell.is_standard else 40
        return Measurement(cell, {"sluice": [1.0], "peer": [lead]})

    run = Run("here", "today", "avx2", measurements=list(map(with_lead, plan.full(False))))
    standard, others = run.headline()
    assert standard.startswith("3.00x the fastest peer over the 60 standard cells on 1 thread;")
    assert others.startswith("40.00x the fastest peer over 17 cells of other sizes on 1 thread;")
    del run.measurements[1:]
    assert "over 1 of the 60 standard cells" in run.headline()[0]


# A stride of 2 makes Inductor write scalar code.
COMPILE_SILU = """
import torch, torch_peers
from foreign import View, Workload

(peer,) = (peer for peer in torch_peers.peers("avx2") if peer.name == "torch_compile")
for step in (1, 2):
    x, y = torch.linspace(-4, 4, 256), torch.empty(256)
    views = (View * 2)(*(View(t.data_ptr(), 1, 1, 256 // step, 256, step, 0) for t in (x, y)))
    run = peer.prepare(Workload(b"silu/f32/1x256/dense/normal/1", 1, 2, views, None))
    y.fill_(torch.nan)
    run()
    torch.testing.assert_close(y[::step], torch.nn.functional.silu(x)[::step])
"""


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="it needs AVX2")
def test_torch_compile_is_right_after_a_wider_run_and_as_scalar_code(tmp_path):
    for capability in ("avx2", "default"):
        settings = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "ATEN_CPU_CAPABILITY": capability}
        subprocess.run(
            [sys.executable, "-c", COMPILE_SILU],
            cwd=Path(sweep.__file__).parent,
            env=os.environ | settings,
            check=True,
        )
