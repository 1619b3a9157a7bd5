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


def test_the_least_leads_come_first_and_need_a_peer():
    def measured(cols, **nanoseconds):
        times = {name: [time] for name, time in nanoseconds.items()}
        return results.Measurement(results.Cell("silu", "f32", 1, cols), times)

    first = [measured(1, sluice=1, ggml=3), measured(2, sluice=9, floor=1, sluice_dense=3)]
    second = [measured(3, sluice=2, ggml=8, pytorch=1), measured(4, sluice=1, ggml=2)]
    runs = [results.Run("", "", "", measurements=cells) for cells in (first, second)]
    assert [m.cell.cols for _, m in results.least_leads(runs, 2)] == [3, 4]
    assert [m.cell.cols for _, m in results.least_leads(runs, 5)] == [3, 4, 1]
    assert first[1].summary().split()[-1] == "3.00"
