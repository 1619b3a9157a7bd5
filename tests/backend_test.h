// The fixture of suites that run on every back end and element type.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "testbed/accuracy.h"

namespace sluice::testing {

// Skips the test where the machine cannot run the back end, unless SLUICE_TEST_REQUIRE names it.
inline void open_or_skip(const std::string &name, std::unique_ptr<Backend> &backend) {
  try {
    backend = open_backend(name);
  } catch (const Error &error) {
    const char *required = std::getenv("SLUICE_TEST_REQUIRE");
    if (!is_absent(error.status())) throw;
    if (required != nullptr && std::strstr(required, name.c_str()) != nullptr) throw;
    GTEST_SKIP() << error.what();
  }
}

class BackendTest : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override { open_or_skip(std::get<0>(GetParam()), backend); }

  const ElementType &type = element_type(std::get<1>(GetParam()));
  std::unique_ptr<Backend> backend;
  std::mt19937 random{20270102};
};

inline auto every_type_on(const std::vector<std::string> &backends) {
  return ::testing::Combine(::testing::ValuesIn(backends), ::testing::Values("f32", "f16", "bf16"));
}

inline auto one_type_on(const char *type, const std::vector<std::string> &backends) {
  return ::testing::Combine(::testing::ValuesIn(backends), ::testing::Values(type));
}

inline std::string backend_test_name(const ::testing::TestParamInfo<BackendTest::ParamType> &info) {
  std::string name = std::get<0>(info.param) + "_" + std::get<1>(info.param);
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace sluice::testing
