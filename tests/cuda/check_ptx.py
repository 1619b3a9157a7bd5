"""Assembles every kernel with ptxas and inspects it. Nothing is run."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ptxas")
parser.add_argument("files", nargs="+", type=Path)
args = parser.parse_args()


def ptxas(*arguments):
    done = subprocess.run([args.ptxas, *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout + done.stderr


newest = max(int(number) for number in re.findall(r"'sm_(\d+)'", ptxas("--help")))
architectures = [f"sm_{number}" for number in (80, 90, newest)]
problems = []
total = 0
for path in args.files:
    kernels = dict(re.findall(r"\.entry (\w+)\((.*?)\n}", path.read_text(), re.DOTALL))
    assert kernels, f"{path} has no kernels"
    total += len(kernels)
    for name, code in kernels.items():
        if "_wide" in name:
            problems += [
                f"{name} has no 128-bit {access}"
                for access in (
                    ("ld",) if "_static_" in name else ("ld", "st")
                )  # codes are narrower
                if not re.search(rf"{access}\.global\.(v4\.b32|v2\.b64)", code)
            ]
        # .nc loads would be wrong in place, and only the reciprocal estimate may flush.
        for found in re.findall(r"\.nc\b|\.local\b|\bcall\b|(?<!rcp\.approx)\.ftz", code):
            problems.append(f"{name} uses {found}")
    for architecture in architectures:
        report = ptxas("--verbose", f"--gpu-name={architecture}", path, "--output-file=/dev/null")
        clean = report.count(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
        if clean != len(kernels):
            problems.append(f"{path.name} spills on {architecture}:\n{report}")

if problems:
    sys.exit("\n".join(problems))
print(f"{total} kernels assemble for {', '.join(architectures)} without spills; none was run")
