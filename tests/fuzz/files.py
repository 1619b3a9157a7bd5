"""Fuzzes the readers of tuning files and sweeps: each gives a result or its own error."""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["chart", "report", "results", "tuning"]):
    import report
    import results
    import tuning


def read(data):
    with contextlib.suppress(tuning.TuningError):
        tuning.winners_text("avx2", {"avx2": tuning.parse(data)})
    with contextlib.suppress(results.ResultsError):
        report.page(results.parse(data))


atheris.Setup(sys.argv, read)
atheris.Fuzz()
