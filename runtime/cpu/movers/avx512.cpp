#include "runtime/cpu/movers/loops.h"

constinit const sluice::Movers sluice::movers::avx512 = kMovers<64>;
