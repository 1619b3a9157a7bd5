// Any x86-64 CPU: SSE2, with FMA and f16 conversion in software.
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

CpuTarget describe() {
  CpuTarget target = portable_target("baseline", Halide::Target("x86-64-linux"));
  target.streams = true;
  return target;
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
