"""The files that tuning and sweeps leave with users, and the rules for choosing a winner."""

import json
from pathlib import Path

import pytest
import report
import results
import tuning
from candidates import attempt
from contest import THRESHOLDS, Journal, chosen_threshold, is_confirmed

STORED = Path(__file__).parents[1] / "stored"


def as_windows_saves_it(data):
    return b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n")


@pytest.mark.parametrize(("module", "name"), [(tuning, "tuning-1.json"), (results, "sweep-1.json")])
def test_stored_files_open_whole(module, name, tmp_path):
    data = (STORED / name).read_bytes()
    module.save(module.parse(as_windows_saves_it(data)), tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == json.loads(data)


def test_a_damaged_tuning_file_is_refused():
    data = (STORED / "tuning-1.json").read_bytes()
    for damaged, cause in [
        (b"", "damaged"),
        (data[: len(data) // 2], "damaged"),
        (data.replace(b"vector=", b"vector=1", 1), "checksum"),
        (data.replace(b'"version": 1', b'"version": 2'), "version 2"),
        ((STORED / "sweep-1.json").read_bytes(), "not a tuning file"),
    ]:
        with pytest.raises(tuning.TuningError, match=cause):
            tuning.parse(damaged)


def test_tuning_for_other_code_is_told_apart():
    stored = tuning.load(STORED / "tuning-1.json")
    assert not tuning.differences(stored, stored.halide, stored.fingerprints | {"new": "0"})
    assert tuning.differences(stored, "99.0.0", stored.fingerprints | {"silu": "0"}) == [
        "Halide 21.0.0, not 99.0.0",
        "other mathematics for silu",
    ]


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


def test_a_crash_or_a_hang_is_recorded(monkeypatch):
    monkeypatch.setattr("candidates.TIMEOUT_SECONDS", 1)
    assert "-11" in attempt(["sh", "-c", "kill -SEGV $$"])[1]
    assert "did not end" in attempt(["sleep", "100"])[1]


def test_text_in_a_report_stays_text():
    data = (STORED / "sweep-1.json").read_text()
    for word in ("AMD", "avx2", "onednn", "silu", "no such"):
        data = data.replace(word, "<script>")
    page = report.page(results.parse(data.encode()))
    assert "<script" not in page and "&lt;script&gt;" in page and "<polyline" in page
