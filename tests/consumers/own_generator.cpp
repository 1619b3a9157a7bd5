// A user's own pipeline, which needs Halide's runtime for its parallel loop.
#include <Halide.h>

class Doubled : public Halide::Generator<Doubled> {
 public:
  Input<Buffer<float, 1>> x{"x"};
  Output<Buffer<float, 1>> y{"y"};

  void generate() {
    const Var i;
    y(i) = 2 * x(i);
    y.parallel(i);
  }
};

HALIDE_REGISTER_GENERATOR(Doubled, doubled)
