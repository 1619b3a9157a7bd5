// A stand-in for libcuda.so.1 with two devices. It records calls, enforces the driver's documented
// limits and interprets PTX on the host. Passing on it is not a run on a GPU.
#include "tests/cuda/stand_in.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>

#include "tests/cuda/ptx_program.h"

namespace {

using namespace sluice::testing;

enum Result : uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kUnsupportedPtx = 222,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kCaptureUnsupported = 900,
};

using Graph = std::vector<std::function<int()>>;

struct Stream {
  void *context;
  std::unique_ptr<Graph> capture;
};

struct Function {
  void *context;
  const std::string *ptx;
  std::string name;
  std::unique_ptr<PtxKernel> parsed;  // at its first launch
};

struct Module {
  void *context;
  std::string ptx;
  std::map<std::string, Function> functions;
};

// The tests choose an older GPU through the environment.
StandIn state{.architecture = std::getenv("SLUICE_STAND_IN_SM_80") == nullptr ? 0 : 80};
std::recursive_mutex mutex;
std::array<char, 2> contexts;
std::map<uint64_t, size_t, std::greater<>> allocations;
int captures = 0;
thread_local std::vector<void *> context_stack;
thread_local int capture_mode = 0;

void *current() { return context_stack.empty() ? nullptr : context_stack.back(); }

int architecture() {
  if (state.architecture != 0) return state.architecture;
  return current() == contexts.data() ? 90 : 80;
}

// The handles 0, 1 and 2 are the default streams.
bool is_created(const Stream *stream) { return reinterpret_cast<uintptr_t>(stream) > 2; }

// Runs one driver call. `body` may return a Result.
int call(const char *name, auto body) {
  const std::scoped_lock lock(mutex);
  if (state.recording) state.calls.emplace_back(name);
  if (state.failing_call == name && state.successes-- <= 0) return state.failure;
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return kSuccess;
  } else {
    return body();
  }
}

// A call that needs a context, and would break a capture unless this thread's mode is relaxed.
int blocking_call(const char *name, auto body) {
  if (current() == nullptr) return kInvalidContext;
  constexpr int kRelaxed = 2;
  return captures > 0 && capture_mode != kRelaxed ? kCaptureUnsupported : call(name, body);
}

void check_access(uint64_t address, size_t bytes) {
  const auto found = allocations.lower_bound(address);
  if (found == allocations.end() || address + bytes > found->first + found->second) {
    throw std::runtime_error("access outside every allocation");
  }
}

int execute(Function &function, const RecordedLaunch &launch) try {
  if (!function.parsed) function.parsed = std::make_unique<PtxKernel>(*function.ptx, function.name);
  function.parsed->run(&launch.arguments, launch.blocks, launch.threads, check_access);
  return kSuccess;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s: %s\n", function.name.c_str(), error.what());
  return kIllegalAddress;
}

int copy(const char *name, void *to, const void *from, size_t bytes) {
  return blocking_call(name, [&] { std::memcpy(to, from, bytes); });
}

}  // namespace

// clang-format off
extern "C" {

StandIn *sluice_stand_in() { return &state; }

int cuInit(unsigned) { return call(__func__, [] {}); }
int cuDeviceGetCount(int *count) { return call(__func__, [&] { *count = contexts.size(); }); }
int cuDeviceGet(int *device, int ordinal) { return call(__func__, [&] { *device = ordinal; }); }
int cuDeviceGetName(char *name, int size, int) {
  return call(__func__, [&] { std::snprintf(name, size, "PTX interpreter, not a GPU"); });
}
int cuDevicePrimaryCtxRetain(void **context, int device) {
  return call(__func__, [&] { *context = &contexts.at(device); });
}
int cuCtxGetCurrent(void **context) { return call(__func__, [&] { *context = current(); }); }
int cuCtxSetCurrent(void *context) { return call(__func__, [&] { context_stack = {context}; }); }
int cuCtxPushCurrent_v2(void *context) {
  if (context != contexts.data() && context != &contexts[1]) return kInvalidContext;
  return call(__func__, [&] { context_stack.push_back(context); });
}
int cuCtxPopCurrent_v2(void **context) {
  return call(__func__, [&] { *context = current(); context_stack.pop_back(); });
}
int cuCtxGetDevice(int *device) { return call(__func__, [&] { *device = current() == contexts.data() ? 0 : 1; }); }
int cuDeviceGetAttribute(int *value, int attribute, int) {
  constexpr int kMajor = 75;
  return call(__func__, [&] { *value = attribute == kMajor ? architecture() / 10 : architecture() % 10; });
}
int cuGetErrorName(int, const char **name) { *name = "CUDA_ERROR_OF_THE_STAND_IN"; return kSuccess; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return call(__func__, [&] { std::swap(*mode, capture_mode); }); }
int cuStreamCreate(Stream **stream, unsigned) {
  return blocking_call(__func__, [&] { *stream = new Stream{current(), nullptr}; });
}
int cuStreamSynchronize(Stream *) { return blocking_call(__func__, [] {}); }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t n, Stream *) { return copy(__func__, to, from, n); }
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t n, Stream *) { return copy(__func__, to, from, n); }
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t n, Stream *) { return copy(__func__, to, from, n); }
// clang-format on

int cuMemAlloc_v2(void **pointer, size_t bytes) {
  constexpr size_t kLargest = size_t{1} << 30;  // interpreting more would take minutes
  return blocking_call(__func__, [&] {
    if (bytes > kLargest || posix_memalign(pointer, 256, bytes) != 0) return kOutOfMemory;
    allocations[reinterpret_cast<uintptr_t>(*pointer)] = bytes;
    return kSuccess;
  });
}

int cuMemFree_v2(void *pointer) {
  return call(__func__, [&] {
    allocations.erase(reinterpret_cast<uintptr_t>(pointer));
    std::free(pointer);
  });
}

int cuModuleLoadDataEx(Module **module, const char *ptx, unsigned count, const int *options,
                       void **values) {
  constexpr int kErrorLog = 5;
  constexpr int kErrorLogSize = 6;
  return blocking_call(__func__, [&] {
    std::map<int, void *> given;
    for (unsigned i = 0; i < count; ++i) given[options[i]] = values[i];
    const std::string target = ".target sm_";
    state.last_target = std::stoi(std::string(std::strstr(ptx, target.c_str()) + target.size(), 3));
    if (state.last_target > state.newest_target) return kUnsupportedPtx;
    if (state.last_target > architecture()) {
      std::snprintf(static_cast<char *>(given[kErrorLog]),
                    reinterpret_cast<size_t>(given[kErrorLogSize]),
                    "SM version specified by .target is higher than default SM version assumed");
      return kInvalidPtx;
    }
    *module = new Module{current(), ptx, {}};
    ++state.loaded_modules;
    return kSuccess;
  });
}

int cuModuleLoadData(Module **module, const char *ptx) {
  return cuModuleLoadDataEx(module, ptx, 0, nullptr, nullptr);
}

int cuModuleUnload(Module *module) {
  return blocking_call(__func__, [&] {
    if (module->context != current()) return kInvalidContext;
    delete module;
    --state.loaded_modules;
    return kSuccess;
  });
}

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  return blocking_call(__func__, [&] {
    if (module->ptx.find(".entry " + std::string(name) + "(") == std::string::npos)
      return kNotFound;
    *function = &(module->functions[name] = {module->context, &module->ptx, name, nullptr});
    return kSuccess;
  });
}

int cuLaunchKernel(Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   Stream *stream, void **arguments, void **) {
  return call(__func__, [&]() -> int {
    if (function->context != current()) return kInvalidHandle;
    if (is_created(stream) && stream->context != current()) return kInvalidHandle;
    if (grid_x - 1 >= INT32_MAX || grid_y - 1 >= 65535 || grid_z - 1 >= 65535 || block_z != 1 ||
        block_x * block_y - 1 >= 1024 || shared_bytes != 0) {
      return kInvalidValue;
    }
    RecordedLaunch launch{function->name,     stream, current(), {grid_x, grid_y, grid_z},
                          {block_x, block_y}, {}};
    if (arguments != nullptr)
      launch.arguments = *static_cast<sluice::DeviceArguments *>(arguments[0]);
    if (state.recording) {
      state.launches.push_back(launch);
    } else if (is_created(stream) && stream->capture) {
      stream->capture->emplace_back([=] { return execute(*function, launch); });
    } else {
      return execute(*function, launch);
    }
    return kSuccess;
  });
}

int cuStreamBeginCapture_v2(Stream *stream, int) {
  return blocking_call(__func__, [&] {
    stream->capture = std::make_unique<Graph>();
    ++captures;
  });
}

int cuStreamEndCapture(Stream *stream, Graph **graph) {
  return call(__func__, [&] {
    *graph = stream->capture.release();
    --captures;
  });
}

int cuGraphInstantiateWithFlags(Graph **instance, Graph *graph, unsigned long long) {
  return call(__func__, [&] { *instance = graph; });
}

int cuGraphLaunch(Graph *instance, Stream *) {
  return call(__func__, [&] {
    int result = kSuccess;
    for (const auto &node : *instance) result = result == kSuccess ? node() : result;
    return result;
  });
}

}  // extern "C"
