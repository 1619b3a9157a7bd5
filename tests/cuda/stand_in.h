// What tests can see and change of the stand-in for the CUDA driver.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "runtime/kernel.h"

namespace sluice::testing {

struct RecordedLaunch {
  std::string kernel;
  void *stream, *context;
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 2> threads;
  DeviceArguments arguments;
};

struct StandIn {
  bool recording = false;  // then launches are recorded instead of run
  std::vector<std::string> calls;
  std::vector<RecordedLaunch> launches;
  int loaded_modules = 0;
  int last_target = 0;       // the architecture that the latest module was written for
  int newest_target = 999;   // that the driver understands
  int architecture = 0;      // if not 0, that of every device; otherwise they are sm_90 and sm_80
  std::string failing_call;  // returns `failure` once it has succeeded `successes` more times
  int failure = 0, successes = 0;
};

// The name of a function of the stand-in that returns its StandIn *.
inline constexpr const char *kStandInFunction = "sluice_stand_in";

}  // namespace sluice::testing
