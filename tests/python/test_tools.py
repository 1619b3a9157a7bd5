"""The files that sweeps leave with users."""

import json

import report
import results
from stored_files import STORED, as_windows_saves_it


def test_a_stored_sweep_opens_whole(tmp_path):
    data = (STORED / "sweep-1.json").read_bytes()
    results.save(results.parse(as_windows_saves_it(data)), tmp_path / "sweep.json")
    assert json.loads((tmp_path / "sweep.json").read_text()) == json.loads(data)


def test_text_in_a_report_stays_text():
    data = (STORED / "sweep-1.json").read_text()
    for word in ("AMD", "avx2", "onednn", "silu", "no such"):
        data = data.replace(word, "<script>")
    page = report.page(results.parse(data.encode()))
    assert "<script" not in page and "&lt;script&gt;" in page and "<polyline" in page
