#include "runtime/cpu/movers/loops.h"

constinit const sluice::Movers sluice::movers::avx2 = kMovers<32>;
