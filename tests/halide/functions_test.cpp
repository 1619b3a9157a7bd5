// The f32 bounds, in pipelines that have Halide's default fast math.
#include <cfloat>
#include <filesystem>

#include "tests/accuracy_test.h"
#include "tests/halide/pipelines.h"
#include "tests/worst_case_test.h"

namespace sluice::testing {
namespace {

using Halide::Expr;
using Halide::Tuple;

// The back end only carries the views to an operation's own call.
template <typename Fixture>
class InPipelines : public Fixture {
 protected:
  void SetUp() override {
    if (!pipelines.run_here()) GTEST_SKIP() << "this machine cannot run the target";
    this->backend = open_backend(cpu_target_names().back());
  }

  const Pipelines pipelines{std::get<0>(this->GetParam())};
};

class EachSchedule : public InPipelines<Accuracy> {};
class EachTarget : public InPipelines<Accuracy> {};
class Exhaustive : public InPipelines<Accuracy> {};
class WorstCases : public InPipelines<SearchedAccuracy> {};

// At the f32 nearest its root the slope may round to 0, which is within its bound. An infinite
// factor then gives the NaN of 0 * inf, as it does after an underflow.
Operation with_zero_at_the_root(Operation op) {
  op.exact = [exact = op.exact](auto x, int output) {
    Exact found = exact(x, output);
    if (x[0] == -1.27846456F && found.magnitude && std::isinf(found.value))
      found.multiplier = INFINITY;
    return found;
  };
  return op;
}

TEST_P(EachSchedule, KeepsTheBounds) {
  for (const Operation &op : pipelines.all(kSwishBeta)) {
    expect_within_bound(op, whole_range(1 << 16));
    expect_within_bound(op, across_the_curve(1, 1 << 17));
    expect_within_bound_on_special_values(with_zero_at_the_root(op));
  }
}

TEST_P(EachTarget, TakesEveryKindOfBetaAsAParameter) {
  Halide::Param<float> parameter;
  const Operation forward =
      pipelines.compiled(swish(0), [&](auto x) { return Tuple(halide::swish(x[0], parameter)); });
  const Operation backward = pipelines.compiled(swish_backward(0), [&](auto x) {
    return Tuple(halide::swish_backward(x[0], parameter, x[1]));
  });
  for (const float beta : {0.0F, -0.0F, 0x1p-10F, 0.1F, -0.25F, 1.0F, -3.3F, 0x1p10F, 1e-12F, 1e15F,
                           -1e38F, INFINITY, NAN}) {
    SCOPED_TRACE(beta);
    parameter.set(beta);
    for (Operation op : {forward, backward}) {
      op.exact = (op.inputs == 1 ? swish : swish_backward)(std::isinf(beta) ? NAN : beta).exact;
      expect_within_bound(op, whole_range(1 << 14));
      if (std::isnormal(beta)) expect_within_bound(op, across_the_curve(beta, 1 << 15));
    }
  }
}

// Fast math could otherwise fold the caller's factor into the exponential's own constants.
TEST_P(EachTarget, KeepsTheBoundsAmongTheCallersArithmetic) {
  Operation reference = silu();
  reference.exact = [](auto x, int) { return silu().exact(std::array{kF32.round(3 * x[0])}, 0); };
  const Operation op =
      pipelines.compiled(reference, [](auto x) { return Tuple(halide::silu(3 * x[0])); });
  expect_within_bound(op, across_the_curve(3, 1 << 17));
}

TEST_P(WorstCases, KeepTheBounds) {
  for (const Operation &op : pipelines.all(kSwishBeta))
    search(op, op.name.starts_with("swish") ? kSwishBeta : 1);
}

// Outside these magnitudes the exponential is 1, or is clamped. `make exhaustive-halide` runs it.
TEST_P(Exhaustive, FromTinyToSaturated) {
  constexpr uint32_t kBatch = 1 << 18;
  for (const Operation &op : {pipelines.silu(), pipelines.silu_backward()}) {
    WorstError worst;
    std::vector<Bits> inputs(op.inputs, Bits(kBatch, kF32.encode(1)));
    for (const double sign : {1, -1}) {
      for (uint32_t at = kF32.encode(sign * 0x1p-26); at < kF32.encode(sign * 256); at += kBatch) {
        inputs[0] = consecutive(at, kBatch);
        const WorstError found = worst_error(*backend, op, kF32, inputs);
        if (found.ulp > worst.ulp) worst = found;
      }
    }
    std::cout << op.name << ": " << worst << "\n";
    EXPECT_LE(worst.ulp, op.bound(kF32));
  }
}

const std::vector<std::string> kTargets{"avx512_vector", "avx2_vector", "baseline_vector",
                                        "opencl_scalar"};

INSTANTIATE_TEST_SUITE_P(, EachSchedule,
                         one_type_on("f32", {"avx512_vector", "avx512_unrolled", "avx2_vector",
                                             "avx2_scalar", "baseline_vector", "baseline_scalar",
                                             "host_strict", "host_Adams2019", "host_Mullapudi2016",
                                             "opencl_scalar", "opencl_vector"}),
                         backend_test_name);
INSTANTIATE_TEST_SUITE_P(, EachTarget, one_type_on("f32", kTargets), backend_test_name);
INSTANTIATE_TEST_SUITE_P(, WorstCases, one_type_on("f32", kTargets), backend_test_name);
// One target that fuses its multiply-adds, and one that cannot.
INSTANTIATE_TEST_SUITE_P(, Exhaustive, one_type_on("f32", {"avx2_vector", "baseline_vector"}),
                         backend_test_name);

// Nothing here runs these.
TEST(OtherBackEnds, CompileEveryFunction) {
  for (const char *name :
       {"arm-64-linux", "x86-64-linux-cuda", "arm-64-osx-metal", "x86-64-linux-vulkan",
        "x86-64-windows-d3d12compute", "wasm-32-wasmrt-webgpu"}) {
    const Halide::Target target(name);
    const Halide::ImageParam input(Halide::Float(32), 1);
    const Halide::Param<float> beta;
    const Halide::Var i;
    const Expr x = input(i);
    const Tuple gradients = halide::swiglu_backward(x, x, x);
    Halide::Func all;
    all(i) = halide::sigmoid(x) + halide::silu(x) + halide::silu_backward(x, x) +
             halide::swish(x, beta) + halide::swish_backward(x, beta, x) + halide::swiglu(x, x) +
             gradients[0] + gradients[1];
    if (target.has_gpu_feature()) {
      all.gpu_tile(i, Halide::Var(), Halide::Var(), 64);
    } else {
      all.vectorize(i, 4);
    }
    try {
      const Halide::Internal::TemporaryFile object("sluice", ".o");
      all.compile_to_object(object.pathname(), {input, beta}, "all", target);
      EXPECT_GT(std::filesystem::file_size(object.pathname()), 0) << name;
    } catch (const Halide::Error &error) {
      ADD_FAILURE() << name << ": " << error.what();
    }
  }
}

float value_of(const Expr &expr) { return Halide::evaluate<float>(expr); }

TEST(Arguments, MayBeConstantsOrNarrowFloats) {
  const float expected = value_of(halide::silu(-90.0F));
  EXPECT_LE(ulp_error(kF32, expected, silu().exact(std::array{-90.0}, 0)), 2.5);
  EXPECT_EQ(value_of(halide::silu(-90)), expected);
  EXPECT_EQ(value_of(halide::silu(Expr(Halide::bfloat16_t(-90)))), expected);
  EXPECT_EQ(value_of(halide::silu(-INFINITY)), 0);
  EXPECT_EQ(value_of(halide::swish(3, 0)), 1.5);
}

TEST(Arguments, MayBeResults) {
  const Expr once = halide::silu(2);
  EXPECT_EQ(value_of(halide::swiglu(once, once)),
            value_of(halide::swiglu(value_of(once), value_of(once))));
}

TEST(Arguments, KeepTheirOwnFastMath) {
  const Expr own = Halide::Param<float>("a") * 3 + 1;
  EXPECT_TRUE(halide::silu(own).as<Halide::Internal::Let>()->value.same_as(own));
}

TEST(Arguments, OfOtherTypesAreRefusedByName) {
  const auto refusal = [](const Expr &up) -> std::string {
    try {
      halide::swiglu(1, up);
    } catch (const Halide::CompileError &error) {
      return error.what();
    }
    return "accepted";
  };
  EXPECT_EQ(refusal({}), "sluice::halide::swiglu: up is undefined");
  EXPECT_EQ(refusal(Expr(1.0)), "sluice::halide::swiglu: up has type float64; cast it to float");
  EXPECT_EQ(refusal(Halide::Var()), "sluice::halide::swiglu: up has type int32; cast it to float");
}

}  // namespace
}  // namespace sluice::testing
