// The harness without its Python peers: for a profiler, or an emulator.
#include "bench/entry.h"

int main(int argc, char **argv) { return sluice_bench_main(argc, argv); }
