#!/usr/bin/env bash
# Runs AVX-512 tests on two emulated CPUs, and compares the f32 results with this machine's AVX2.
#   run.sh BUILD PACKAGES [PATTERN...]
# A pattern is GoogleTest's. Every test that one names must pass: a skipped test is a failure here.
set -euo pipefail
build=$1 packages=$2
shift 2
emulate=$(dirname "$0")/emulate.sh
tests=$build/tests/sluice_tests
digest=$build/tests/sluice_digest
seconds=${SLUICE_TEST_TIMEOUT:-900}
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
fail() {
  echo "$1" >&2
  exit 1
}

# Bochs is about 140 times slower than the hardware. These reach each kind of kernel in a few minutes.
patterns=(
  'Accuracy.OverTheWholeRange/avx512_*16'
  'Accuracy.OnEveryCombinationOfSpecialValues/avx512_*'
  'Accuracy.ExtremeBetasGiveTheLimits/avx512_*'
  'Cpu.NothingIsReadBetweenRows/avx512_*'
  'Cpu.SaturatedInputsDoNotUnderflow/avx512_*'
  'EachTuning.GivesTheSameBitsInEverySizeClass/avx512_*'
  'Fast.ChangesOnlyTheForwardOpsOfF32/avx512_*'
  'Fast.StillGivesAValueOneAnswer/avx512_*'
  'Gradients.PassAtALimitAndStopBeyondIt/avx512_*'
  'KnownValues.AreReproduced/avx512_*'
  'Layouts.EveryWidthBetweenGuardPages/avx512_*'
  'Layouts.RandomShapesAndStrides/avx512_*'
  'Layouts.AnOutlierDoesNotChangeItsNeighbours/avx512_bf16'
  'Layouts.InPlaceInEveryPairing/avx512_*'
  'Layouts.EveryOtherElementOfSeparateBuffers/avx512_*'
  'Learnable.EachTermIsAccurateOverTheWholeCurve/avx512_*'
  'Learnable.DxMayReplaceXOrDy/avx512_*'
  'Quantize.TheConversionIsExactAtEveryTie/avx512_*'
  'Quantize.RandomShapesLayoutsAndScalings/avx512_*'
  'Quantize.ZerosGetAPositiveScale*/avx512_*'
  'Streaming.StartsAtTheThreshold/avx512_*'
  'Streaming.LongRowsAtEveryAlignment/avx512_f32'
)
(($# == 0)) || patterns=("$@")
# Both CPUs run these, since the lookup has other kernels where there is VBMI.
on_both='Lookup.*/avx512_*:Context.TheDefaultIsTheFirstTargetThatRuns'
models=(corei7_skylake_x corei3_cnl)

names_of() {
  "$tests" --gtest_list_tests "--gtest_filter=$1" | awk '/^[^ ]/ { suite = $1 } /^  / { print suite $1 }'
}
for pattern in "${patterns[@]}" "${on_both%:*}" "${on_both#*:}"; do
  [[ -n $(names_of "$pattern") ]] || fail "No test matches $pattern"
done
filter=$(IFS=: && echo "${patterns[*]}")

emulators=()
for shard in "${!models[@]}"; do
  "$emulate" "$packages" "${models[shard]}" "$seconds" "
    set -e
    export SLUICE_TEST_REQUIRE=avx512 GTEST_COLOR=no
    [ $shard != 0 ] || sluice_digest avx512 | sed 's/^/digest: /'
    sluice_tests '--gtest_filter=$on_both'
    GTEST_TOTAL_SHARDS=${#models[@]} GTEST_SHARD_INDEX=$shard sluice_tests '--gtest_filter=$filter'
  " "$tests" "$digest" >"$work/$shard.log" 2>&1 &
  emulators+=($!)
done
for shard in "${!models[@]}"; do
  wait "${emulators[shard]}" || fail "$(grep -v '^\[ *OK ]' "$work/$shard.log" | tail -n 60)"
done

names_of "$filter:$on_both" | sort >"$work/expected"
sed -nE 's/^\[ +OK ] ([^ ]+).*/\1/p' "$work"/*.log | sort -u >"$work/passed"
missing=$(comm -23 "$work/expected" "$work/passed")
[[ -z $missing ]] || fail "Skipped or not run: $missing"
"$digest" avx2 >"$work/avx2"
sed -n 's/^digest: //p' "$work/0.log" | diff "$work/avx2" - || fail "AVX-512's f32 results differ from AVX2's"
echo "$(wc -l <"$work/passed") tests passed on ${models[*]}, and f32 results have AVX2's bits"
