#include "runtime/cpu/movers/table.h"

constinit const sluice::Movers sluice::movers::portable = kMovers<16>;
