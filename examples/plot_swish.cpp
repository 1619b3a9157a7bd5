// Writes an SVG of Swish and its derivative for several betas, as the kernels compute them.
#include <array>
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

namespace {

struct Curve {
  float beta;
  const char *colour;
};
constexpr std::array<Curve, 4> kCurves{
    {{0, "#999999"}, {0.1F, "#009e73"}, {1, "#d55e00"}, {10, "#0072b2"}}};
constexpr int kReach = 5;  // of x, on each side of 0

// One chart, `left` pixels from the edge, with y from `low` to `high`.
struct Panel {
  const char *title;
  double left, low, high, tick;

  [[nodiscard]] double across(double x) const { return left + (x + kReach) * 32; }
  [[nodiscard]] double down(double y) const { return 270 - (y - low) / (high - low) * 240; }

  void draw_axes() const {
    std::printf(R"(<text x="%g" y="20" font-size="14">%s</text>)", across(0), title);
    for (int i = 0; low + i * tick <= high; ++i) {
      const double y = low + i * tick;
      std::printf(R"(<path d="M%g %gh320" stroke="#e5e5e5"/><text x="%g" y="%g">%g</text>)", left,
                  down(y), left - 18, down(y) + 4, y);
    }
    for (int x = 1 - kReach; x < kReach; x += 2)
      std::printf(R"(<text x="%g" y="286">%d</text>)", across(x), x);
  }

  void draw(const Curve &curve, const std::vector<float> &x, const std::vector<float> &y) const {
    std::printf(
        "\n"
        R"(<polyline fill="none" stroke-width="2" stroke="%s" points=")",
        curve.colour);
    for (size_t i = 0; i < x.size(); ++i) std::printf("%.1f,%.1f ", across(x[i]), down(y[i]));
    std::printf(R"("/>)");
  }
};

}  // namespace

int main() try {
  std::vector<float> x;
  for (int i = -20 * kReach; i <= 20 * kReach; ++i) x.push_back(static_cast<float>(i) / 20);
  const std::vector<float> ones(x.size(), 1);
  std::vector<float> y(x.size());
  const Panel values{"x * sigmoid(beta * x)", 40, -3, 5, 1};
  const Panel slopes{"Its derivative", 420, -0.25, 1.25, 0.25};

  std::printf(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="760" height="316" font-size="11" )"
      R"(font-family="sans-serif" text-anchor="middle"><path d="M0 0h760v316H0z" fill="#fff"/>)");
  values.draw_axes();
  slopes.draw_axes();
  int legend = 140;
  for (const Curve &curve : kCurves) {
    sluice::swish(x, curve.beta, y);
    values.draw(curve, x, y);
    sluice::swish_backward(x, curve.beta, ones, y);
    slopes.draw(curve, x, y);
    std::printf(R"(<text x="%d" y="308" font-size="13" fill="%s">beta = %g</text>)", legend += 100,
                curve.colour, curve.beta);
  }
  std::printf("</svg>\n");
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
