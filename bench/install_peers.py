"""Installs oneDNN beside the Python environment that runs this script."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

ONEDNN = "onednn ==3.13.4 omp*"


async def install() -> None:
    packages = await rattler.solve(
        ["conda-forge"], [ONEDNN], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, Path(sys.prefix) / "onednn", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install())
    # rattler's threads may still call into Python, and crash if it is shutting down.
    os._exit(0)
