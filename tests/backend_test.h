// The fixture of suites that run on every back end and element type.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "tests/support/accuracy.h"

namespace sluice::testing {

class BackendTest : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    try {
      backend = open_backend(std::get<0>(GetParam()));
    } catch (const Error &error) {
      if (error.status() != SLUICE_ERROR_UNSUPPORTED_TARGET) throw;
      GTEST_SKIP() << error.what();
    }
  }

  const ElementType &type = element_type(std::get<1>(GetParam()));
  std::unique_ptr<Backend> backend;
  std::mt19937 random{20270102};
};

inline auto every_type_on(const std::vector<std::string> &backends) {
  return ::testing::Combine(::testing::ValuesIn(backends), ::testing::Values("f32", "f16", "bf16"));
}

inline std::string backend_test_name(const ::testing::TestParamInfo<BackendTest::ParamType> &info) {
  std::string name = std::get<0>(info.param) + "_" + std::get<1>(info.param);
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace sluice::testing
