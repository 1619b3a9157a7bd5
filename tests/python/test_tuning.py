"""Tuning files, where the tuner puts them, and the rules for choosing a winner."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import tuning
from contest import THRESHOLDS, Journal, chosen_threshold, is_confirmed, shapes_to_refine
from destination import record
from stored_files import STORED, as_windows_saves_it
from tuning import CpuModel, Tuning, Winner

from compiler import StepError, failures_of, run

ZEN3, ZEN5 = CpuModel(25, 1), CpuModel(26, 2)
WINNER = Winner("prefetch=2048 vector=8", ["Li2018 parallelism=1"], "prefetch=2048", 1.5)


def test_format_2_opens_whole(tmp_path):
    data = (STORED / "tuning-2.json").read_bytes()
    tuning.save(tuning.parse(as_windows_saves_it(data)), tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text()) == json.loads(data)


def test_format_1_migrates_whole(tmp_path):
    data = (STORED / "tuning-1.json").read_bytes()
    old = json.loads(data)
    tuning.save(tuning.parse(as_windows_saves_it(data)), tmp_path / "saved.json")
    new = tuning.load(tmp_path / "saved.json")
    assert new.cpu == ZEN3
    for name in ("target", "hardware", "halide", "fingerprints", "streaming_threshold"):
        assert getattr(new, name) == old[name]
    assert new.winners["swiglu_backward/bf16/large"].origins == ["Adams2019", "Li2018"]
    assert old["winners"] == {
        key: {"schedule": w.schedule, "source": " and ".join(w.origins), "speedup": w.speedup}
        for key, w in new.winners.items()
    }


@pytest.mark.parametrize(
    ("hardware", "cpu"),
    [
        ("Intel(R) Xeon(R) Processor (cpu family 6, model 143), 8 cores", CpuModel(6, 143)),
        ("aarch64 (CPU implementer 0x41, CPU part 0xd0c), 4 cores", CpuModel(0x41, 0xD0C)),
        ("NVIDIA H100 80GB HBM3", CpuModel()),
    ],
)
def test_format_1_keeps_its_cpu(hardware, cpu):
    fields = {"target": "any", "hardware": hardware, "halide": "21.0.0", "winners": {}}
    heading = {"format": tuning.FORMAT, "version": 1, "checksum": tuning.checksum_of(fields)}
    assert tuning.parse(json.dumps(heading | fields).encode()).cpu == cpu


def test_format_1s_two_loops_become_a_stage():
    old = "vector=32 prefetch=2048 stream=1 fission=256"
    assert tuning.with_stages(old) == "vector=32 prefetch=2048 stream=1 exponential=32x1@256"


def test_a_file_named_for_its_target_is_the_default_and_comes_first():
    names = ["avx2-zen3.json", "avx2.json", "avx2.json.previous", "avx2x.json", "avx2-a.json"]
    assert [file.stem for file in tuning.files_of("avx2", map(Path, names))] == [
        "avx2",
        "avx2-a",
        "avx2-zen3",
    ]

    def headings(*stems):
        stored = tuning.load(STORED / "tuning-1.json")
        lines = tuning.winners_text("avx2", dict.fromkeys(stems, stored)).splitlines()
        return [line for line in lines if line.startswith("tuning ")]

    assert headings("avx2", "avx2-b c") == ["tuning avx2-default 25 1 0", "tuning avx2-b_c 25 1 0"]
    assert headings("avx2-zen3") == ["tuning avx2-untuned 0 0 0", "tuning avx2-zen3 25 1 0"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_tuning_file_is_refused(version):
    data = (STORED / f"tuning-{version}.json").read_bytes()
    for damaged, cause in [
        (b"", "damaged"),
        (data[: len(data) // 2], "damaged"),
        (data.replace(b"vector=", b"vector=1", 1), "checksum"),
        (data.replace(b'"version": ', b'"version": 9'), "version 9"),
        ((STORED / "sweep-1.json").read_bytes(), "not a tuning file"),
    ]:
        with pytest.raises(tuning.TuningError, match=cause):
            tuning.parse(damaged)


def test_tuning_for_other_code_is_told_apart():
    stored = tuning.load(STORED / "tuning-1.json")
    assert not tuning.differences(stored, stored.halide, stored.fingerprints | {"new": "0"})
    assert tuning.differences(stored, "99.0.0", {"silu": "0"}) == [
        "Halide 21.0.0, not 99.0.0",
        "other mathematics for silu",
        "with swiglu_backward, which this Sluice lacks",
    ]


def record_in(folder, cpu):
    """Races two kernels of SiLU, of which one has a winner."""
    measured = Tuning("avx2", cpu, "here", "22.0.0", {"silu": "1"}, 0, {"silu/f32/small": WINNER})
    raced = {"silu/f32/small", "silu/f16/large"}
    return record(measured, raced, folder, lambda cpu: f"family{cpu.family}")


def test_tuning_leaves_the_files_of_other_cpus(tmp_path):
    for name in ("avx2.json", "avx2-zen3.json"):
        shutil.copy(STORED / "tuning-1.json", tmp_path / name)
    path = record_in(tmp_path, ZEN5)
    assert path.name == "avx2-family26.json"
    assert tuning.load(path).winners == {"silu/f32/small": WINNER}
    others = [file.read_bytes() for file in tmp_path.iterdir() if file != path]
    assert others == [(STORED / "tuning-1.json").read_bytes()] * 2


def test_tuning_adds_to_the_file_that_this_cpu_uses(tmp_path):
    old = tuning.load(shutil.copy(STORED / "tuning-1.json", tmp_path / "avx2.json"))
    assert record_in(tmp_path, replace(ZEN3, model=33)) == tmp_path / "avx2.json"
    new = tuning.load(tmp_path / "avx2.json")
    del old.winners["silu/f16/large"]
    assert new.winners == old.winners | {"silu/f32/small": WINNER}
    # Some winners are still those of the older code.
    assert (new.halide, new.fingerprints) == (old.halide, old.fingerprints)


def test_tuning_keeps_a_file_that_it_cannot_add_to(tmp_path):
    (tmp_path / "avx2-family26.json").write_text("damaged")
    assert tuning.load(record_in(tmp_path, ZEN5)).halide == "22.0.0"
    assert (tmp_path / "avx2-family26.json.previous").read_text() == "damaged"


def test_the_best_shapes_are_refined_with_an_autoscheduled_one_that_is_close():
    a, b, c, d = (f"lag={i} vector=256" for i in range(4))
    origins = {a: ["search"], b: ["search"], c: ["search"], d: ["Li2018"]}
    assert shapes_to_refine({a: 1, b: 1.2, c: 1.15, d: 1.1}, origins) == [b, c, d]
    assert shapes_to_refine({a: 1, b: 1.2, c: 1.15, d: 0.8}, origins) == [b, c]


def test_the_best_short_tiles_are_refined_too():
    speedups = {
        "unroll=8 vector=32": 1.2,
        "exponential=32x1@256 vector=32": 1.1,
        "tile=128 vector=16": 1,
        "unroll=4 vector=32": 0.95,
        "vector=64": 0.9,
    }
    refined = shapes_to_refine(speedups, {shape: ["search"] for shape in speedups})
    assert refined[2:] == ["vector=64", "tile=128 vector=16"]


def test_noise_does_not_win():
    assert is_confirmed([[1.05] * 11, [1.03] * 11])
    assert not is_confirmed([[1.01] * 11, [1.01] * 11])
    assert not is_confirmed([[1.3, 0.9] * 5 + [1.3]] * 2)
    assert not is_confirmed([[1.5] * 11] * 4 + [[0.95] * 11])


def test_the_threshold_moves_only_on_evidence():
    assert chosen_threshold(32 << 20, dict.fromkeys(THRESHOLDS, 1.0)) == 32 << 20
    assert (
        chosen_threshold(32 << 20, {size: 1.2 if size >= 64 << 20 else 0.8 for size in THRESHOLDS})
        == 64 << 20
    )
    assert (
        chosen_threshold(32 << 20, {size: 1.2 if size >= 4 << 20 else 0.8 for size in THRESHOLDS})
        == 4 << 20
    )


def test_a_journal_resumes_only_the_same_run(tmp_path):
    path = tmp_path / "journal.json"
    Journal(path, "here").once("step", lambda: 1)
    assert Journal(path, "here").once("step", lambda: 2) == 1
    assert Journal(path, "elsewhere").once("step", lambda: 3) == 3


def test_a_crash_or_a_hang_puts_out_only_its_candidate():
    def step(some):
        run(["sh", "-c", ";".join(some)])

    assert failures_of(["true", "kill -SEGV $$"], step) == {"kill -SEGV $$": "exit status -11"}
    with pytest.raises(StepError, match="did not end"):
        run(["sleep", "100"], seconds=0.1)
