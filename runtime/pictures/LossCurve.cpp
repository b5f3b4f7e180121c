#include "runtime/pictures/LossCurve.h"

#include "runtime/pictures/Svg.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weft::runtime {
namespace {

constexpr int64_t kLeft = 72, kRight = 680, kTop = 36, kBottom = 356;
constexpr std::string_view kHeldOutInk = "#c8551b", kGridInk = "#e2e2e2";

/// An axis that runs from one round number to another.
class Axis {
public:
  Axis(double low, double high, double leastTick, int64_t from, int64_t to) : from(from), to(to) {
    double rough = std::max((high - low) / 6, leastTick);
    double power = std::pow(10, std::floor(std::log10(rough)));
    for (double factor : {10, 5, 2, 1})
      if (factor * power >= rough)
        tick = factor * power;
    first = std::floor(low / tick);
    ticks = std::max(static_cast<int>(std::ceil(high / tick) - first), 1);
  }

  int count() const { return ticks + 1; }
  double value(int index) const { return (first + index) * tick; }
  int64_t place(double value) const {
    return from + std::lround((value / tick - first) / ticks * static_cast<double>(to - from));
  }

private:
  int64_t from, to;
  double tick = 1, first = 0;
  int ticks = 1;
};

void addGrid(Svg &svg, const Axis &x, const Axis &y) {
  for (int index = 0; index < y.count(); ++index) {
    int64_t at = y.place(y.value(index));
    svg.addLine(formatted("M{} {} H{}", kLeft, at, kRight), kGridInk);
    svg.addText(kLeft - 8, at + 4, formatted("{:.4g}", y.value(index)),
                {.anchor = Svg::Anchor::End});
  }
  for (int index = 0; index < x.count(); ++index)
    svg.addText(x.place(x.value(index)), kBottom + 18, formatted("{:.0f}", x.value(index)), {});
  svg.addText((kLeft + kRight) / 2, kBottom + 38, "step", {});
}

} // namespace

void LossCurve::add(std::vector<Point> &series, int64_t step, double loss) {
  if (!std::isfinite(loss) || step < 1)
    return;
  auto merge = [](Point &into, Point other) {
    into = {into.steps + other.steps, into.losses + other.losses, into.count + other.count};
  };
  for (; (step - 1) / stepsPerPoint >= kPoints; stepsPerPoint *= 2)
    for (std::vector<Point> *halved : {&training, &heldOut})
      for (int64_t index = 1; index < kPoints; ++index)
        merge((*halved)[index / 2], std::exchange((*halved)[index], {}));
  merge(series[(step - 1) / stepsPerPoint], {static_cast<double>(step), loss, 1});
  lastStep = std::max(lastStep, step);
}

std::string LossCurve::draw() const {
  std::vector<double> losses;
  for (const std::vector<Point> *series : {&training, &heldOut})
    for (const Point &point : *series)
      if (point.count > 0)
        losses.push_back(point.loss());
  if (losses.empty())
    losses = {0};
  auto [low, high] = std::ranges::minmax(losses);
  Axis x(0, static_cast<double>(lastStep), 1, kLeft, kRight);
  Axis y(low, high, std::max(std::abs(high) / 1e3, 1e-12), kBottom, kTop);

  Svg svg;
  addGrid(svg, x, y);
  auto addSeries = [&](const std::vector<Point> &series, std::string_view name,
                       std::string_view ink, int64_t nameAt) {
    std::string line, dots;
    for (const Point &point : series) {
      if (point.count == 0)
        continue;
      int64_t across = x.place(point.step()), down = y.place(point.loss());
      appendFormatted(line, "{}{} {}", line.empty() ? "M" : " L", across, down);
      appendFormatted(dots, "M{} {} h5 v5 h-5 z", across - 2, down - 2);
    }
    if (line.empty())
      return;
    svg.addLine(line, ink);
    if (std::ranges::count(line, 'L') < 50)
      svg.addShape(dots, ink);
    svg.addText(nameAt, kTop - 14, name, {.colour = ink, .anchor = Svg::Anchor::Start});
  };
  addSeries(training, "training loss", Svg::kInk, kLeft);
  addSeries(heldOut, "held-out loss", kHeldOutInk, kLeft + 16 * Svg::kPitch);
  return svg.finish(kRight + 40, kBottom + 52);
}

} // namespace weft::runtime
