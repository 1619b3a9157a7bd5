#include "runtime/device/failure.h"

#include <sluice/sluice.h>

#include <array>
#include <cstdio>
#include <cstring>

namespace sluice {
namespace {

// Every thread of a program that uses a GPU has one, so it holds only the start of a long log.
thread_local std::array<char, 2048> text;
thread_local int last_code;

}  // namespace

void record_failure(const char *call, const char *detail, int code) {
  last_code = code;
  std::snprintf(text.data(), text.size(), code == 0 ? "%s: %s" : "%s: %s (%d)", call, detail, code);
}

void record_build_log(const char *log) {
  const size_t length = std::strlen(text.data());
  if (*log != '\0') std::snprintf(text.data() + length, text.size() - length, "\n%s", log);
}

}  // namespace sluice

const char *sluice_driver_failure(int *code) {
  if (code != nullptr) *code = sluice::last_code;
  return sluice::text.data();
}
