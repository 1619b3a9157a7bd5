"""The samples of each format that users may hold."""

from pathlib import Path

STORED = Path(__file__).parents[1] / "stored"


def as_windows_saves_it(data):
    return b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n")
