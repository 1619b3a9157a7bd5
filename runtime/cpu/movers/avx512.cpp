#include "runtime/cpu/movers/table.h"

constinit const sluice::Movers sluice::movers::avx512 = kMovers<64>;
