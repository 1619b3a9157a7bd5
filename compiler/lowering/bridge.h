// Lets lowered Halide code use any LLVM instruction on whole vectors. Halide would scalarise an
// external call on vectors, so the operands travel through stack slots to a one-line function,
// which finish.py inlines. Nothing of the detour survives optimisation.
#pragma once

#include <Halide.h>

#include <map>
#include <string>
#include <vector>

namespace sluice {

class Bridge {
 public:
  // `code` is LLVM IR that computes %r from %a, %b and so on. In it, $R stands for the type of the
  // result, $A for the type of %a and $N for the lanes of %a.
  Halide::Expr call(const Halide::Type &result, const std::string &code,
                    const std::vector<Halide::Expr> &args);

  // A pointer to four lanes of `value`. All are in one array, so that they take one address
  // register.
  std::string constant(float value);

  // An LLVM module that defines every function called so far.
  [[nodiscard]] std::string definitions() const;

 private:
  std::map<std::string, std::string> names_by_definition_;
  std::vector<uint32_t> constants_;
};

}  // namespace sluice
