"""Assembles every kernel for the newest GPU and inspects it; the model takes the older ones."""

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
problems = []
total = 0
for path in [each for ptx in args.files for each in ptx.parent.glob(f"{ptx.stem}.*ptx")]:
    kernels = dict(re.findall(r"\.entry (\w+)\((.*?)\n}", path.read_text(), re.DOTALL))
    assert kernels, f"{path} has no kernels"
    oldest = int(re.search(r"\.target sm_(\d+)", path.read_text())[1])
    total += len(kernels)
    for name, code in kernels.items():
        if "_wide" in name:
            problems += [
                f"{name} has no 128-bit {access}"
                for access in (
                    ("ld",) if "_static_" in name or "_dynamic_" in name else ("ld", "st")
                )  # codes are narrower
                if not re.search(rf"{access}\.global\.(v4\.b32|v2\.b64)", code)
            ]
        # A wide thread holds a whole group of NVFP4.
        if re.search("_dynamic_(?!nvfp4_.*_wide)", name) and "shfl.sync" not in code:
            problems.append(f"{name} does not reduce by shuffles")
        if "fp8_" in name and ("e4m3x2" in code) != (oldest >= 89):
            problems.append(f"{name} in {path.name} has the wrong conversion to FP8")
        # .nc loads would be wrong in place, and only the estimates may flush.
        for found in re.findall(r"\.nc\b|\.local\b|\bcall\b|(?<!\.approx)\.ftz", code):
            problems.append(f"{name} uses {found}")
    report = ptxas("--verbose", f"--gpu-name=sm_{newest}", path, "--output-file=/dev/null")
    clean = report.count(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
    if clean != len(kernels):
        problems.append(f"{path.name} spills on sm_{newest}:\n{report}")

if problems:
    sys.exit("\n".join(problems))
print(f"{total} kernels assemble for sm_{newest} without spills; none was run")
