#!/bin/sh
# Tunes this machine with the bundled candidates. Copy the files in tuned/ to schedules/tuned/.
cd "$(dirname "$0")" && exec python3 tune.py --probe "$PWD/sluice_probe" --work tune --out tuned "$@"
