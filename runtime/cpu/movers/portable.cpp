#include "runtime/cpu/movers/loops.h"

constinit const sluice::Movers sluice::movers::portable = kMovers<16>;
