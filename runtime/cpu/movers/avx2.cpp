#include "runtime/cpu/movers/table.h"

constinit const sluice::Movers sluice::movers::avx2 = kMovers<32>;
