#include "lowering/Report/Page.h"

#include <cmath>

namespace weft::report {

namespace {

constexpr double kChartWidth = 600, kChartHeight = 380;
constexpr double kPlotLeft = 56, kPlotRight = 588, kPlotTop = 14, kPlotBottom = 336;
constexpr double kLargestRadius = 17, kLeastRadius = 2.5;
constexpr size_t kLabelledKernels = 6;
constexpr double kLetterWidth = 6.2, kLineHeight = 13;

struct Scale {
  double least = 0, most = 1;
  bool isLogarithmic = false;
  std::vector<double> ticks;

  /// From 0 to a round number.
  static Scale linear(double reach) {
    reach = std::max(reach, 1e-3);
    double step = std::pow(10, std::floor(std::log10(reach / 4)));
    step *= reach / step > 20 ? 5 : reach / step > 8 ? 2 : 1;
    Scale scale{.most = (std::floor(reach / step) + 1) * step};
    for (int tick = 0; tick * step < scale.most + step / 2; ++tick)
      scale.ticks.push_back(tick * step);
    return scale;
  }

  /// With a margin around `least` and `most`.
  static Scale logarithmic(double least, double most) {
    Scale scale{.least = least / 2, .most = most * 1.6, .isLogarithmic = true};
    bool isShort = scale.most / scale.least < 300;
    for (auto power = static_cast<int>(std::floor(std::log10(scale.least)));
         std::pow(10, power) <= scale.most; ++power)
      for (int digit : {1, 2, 5})
        if (double tick = digit * std::pow(10, power);
            tick >= scale.least && tick <= scale.most && (isShort || digit == 1))
          scale.ticks.push_back(tick);
    return scale;
  }

  double fraction(double value) const {
    return isLogarithmic ? std::log(value / least) / std::log(most / least) : value / most;
  }
};

std::string tickLabel(double value) {
  std::string text = figure(value);
  return text.find('.') == std::string::npos ? text
                                             : llvm::StringRef(text).rtrim('0').rtrim('.').str();
}

class Chart {
public:
  Chart(Scale across, Scale up) : across(std::move(across)), up(std::move(up)) {}

  double x(double value) const { return std::lerp(kPlotLeft, kPlotRight, across.fraction(value)); }
  double y(double value) const { return std::lerp(kPlotBottom, kPlotTop, up.fraction(value)); }

  Markup finish(llvm::StringRef xTitle, llvm::StringRef yTitle) const {
    Markup svg(R"(<svg viewBox="0 0 {0} {1}" role="img" aria-label="{2} by {3}">)", kChartWidth,
               kChartHeight, yTitle, xTitle);
    for (double tick : across.ticks)
      svg.add(
          R"(<path class="grid" d="M{0} {1}V{2}"/><text x="{0}" y="{3}" class="middle">{4}</text>)",
          x(tick), kPlotTop, kPlotBottom, kPlotBottom + 16, tickLabel(tick));
    for (double tick : up.ticks)
      svg.add(
          R"(<path class="grid" d="M{0} {1}H{2}"/><text x="{3}" y="{4}" class="end">{5}</text>)",
          kPlotLeft, y(tick), kPlotRight, kPlotLeft - 6, y(tick) + 4, tickLabel(tick));
    svg.add(R"(<text x="{0}" y="{1}" class="middle">{2}</text>)", (kPlotLeft + kPlotRight) / 2,
            kChartHeight - 8, xTitle);
    svg.add(R"svg(<text transform="translate(12 {0}) rotate(-90)" class="middle">{1}</text>)svg",
            (kPlotTop + kPlotBottom) / 2, yTitle);
    svg.add("{0}</svg>\n", marks);
    return svg;
  }

  const Scale across, up;
  Markup marks;
};

struct Bubble {
  const KernelCost *kernel;
  size_t side;
  double radius = 0;
};

/// The largest first, so that it hides no other.
std::vector<Bubble> bubblesOf(Sides sides) {
  std::vector<Bubble> bubbles;
  for (auto [index, side] : llvm::enumerate(sides))
    for (const KernelCost &kernel : side.kernels)
      if (kernel.gflops > 0)
        bubbles.push_back({&kernel, index});
  llvm::sort(bubbles, [](Bubble a, Bubble b) { return a.kernel->ms > b.kernel->ms; });
  for (Bubble &bubble : bubbles)
    bubble.radius = std::max(
        kLeastRadius, kLargestRadius * std::sqrt(bubble.kernel->ms / bubbles.front().kernel->ms));
  return bubbles;
}

/// Kernels crowd under the roof, so the costliest are named in a column, with a line to each.
void labelBubbles(Chart &chart, llvm::ArrayRef<Bubble> bubbles, size_t side) {
  auto named = llvm::filter_to_vector(bubbles, [&](Bubble bubble) { return bubble.side == side; });
  named.truncate(std::min(named.size(), kLabelledKernels));
  llvm::sort(named,
             [](Bubble a, Bubble b) { return a.kernel->intensity() > b.kernel->intensity(); });
  double row = kPlotBottom - kLineHeight * static_cast<double>(named.size());
  for (Bubble bubble : named) {
    double x = chart.x(bubble.kernel->intensity());
    bool fitsLeft = x - kLetterWidth * static_cast<double>(bubble.kernel->stage.size()) > kPlotLeft;
    chart.marks.add(R"(<path class="leader" d="M{0} {1}V{2}"/>)"
                    R"(<text x="{3}" y="{2}" class="label {4}">{5}</text>)",
                    x, chart.y(bubble.kernel->gflops), row + kLineHeight / 2,
                    x + (fitsLeft ? -4 : 4), fitsLeft ? "end" : "start", bubble.kernel->stage);
    row += kLineHeight;
  }
}

void drawRoof(Chart &chart, double gflops, double gbPerSecond) {
  double start = std::max(chart.across.least, chart.up.least / gbPerSecond);
  double ridge = gflops / gbPerSecond;
  chart.marks.add(R"(<path class="roof" d="M{0} {1}L{2} {3}H{4}"/>)"
                  R"(<text x="{2}" y="{5}" class="label">{6} GB/s, {7} GFLOP/s</text>)",
                  chart.x(start), chart.y(start * gbPerSecond), chart.x(ridge), chart.y(gflops),
                  kPlotRight, chart.y(gflops) - 7, figure(gbPerSecond), figure(gflops));
}

} // namespace

Markup drawRoofline(Sides sides) {
  std::vector<Bubble> bubbles = bubblesOf(sides);
  double gflops = 0, gbPerSecond = 0;
  for (const Measurement &side : sides) {
    gflops = std::max(gflops, side.peakGflops);
    gbPerSecond = std::max(gbPerSecond, side.readGbPerSecond);
  }
  if (gflops == 0)
    return Markup("<p>No roof is measured for a GPU.</p>");
  if (bubbles.empty())
    return Markup("<p>This step has no matmul.</p>");
  std::vector<double> intensities = {gflops / gbPerSecond / 2, gflops / gbPerSecond * 4};
  std::vector<double> rates = {gflops / 4, gflops};
  for (Bubble bubble : bubbles) {
    intensities.push_back(bubble.kernel->intensity());
    rates.push_back(bubble.kernel->gflops);
  }
  auto scaleOver = [](const std::vector<double> &values) {
    return Scale::logarithmic(std::ranges::min(values), std::ranges::max(values));
  };
  Chart chart(scaleOver(intensities), scaleOver(rates));
  drawRoof(chart, gflops, gbPerSecond);
  labelBubbles(chart, bubbles, sides.size() - 1);
  for (auto [kernel, side, radius] : bubbles)
    chart.marks.add(R"(<circle class="bubble side{0}" cx="{1}" cy="{2}" r="{3}">)"
                    "<title>{4} {5}\n{6} ms, {7} GFLOP/s</title></circle>\n",
                    side, chart.x(kernel->intensity()), chart.y(kernel->gflops), radius,
                    kernel->stage, kernel->place, figure(kernel->ms), figure(kernel->gflops));
  return chart.finish("operations for each byte of operands", "GFLOP/s");
}

Markup drawMemory(Sides sides) {
  double ms = 0, mib = 0;
  for (const Measurement &side : sides) {
    ms = std::max(ms, side.kernelMs());
    mib = std::max(mib, side.arenaMib);
  }
  Chart chart(Scale::linear(ms), Scale::linear(mib));
  for (auto [index, side] : llvm::enumerate(sides)) {
    Markup outline("M{0} {1}", chart.x(0), chart.y(0));
    for (const MemoryUse &use : side.memory)
      outline.add("V{0}H{1}", chart.y(use.mib), chart.x(use.endMs));
    chart.marks.add(R"(<path class="live side{0}" d="{1}V{2}"><title>{3}: at most {4} MiB</title>)"
                    R"(</path><path class="arena side{0}" d="M{5} {6}H{7}"/>)",
                    index, outline, chart.y(0), side.label, figure(side.liveMib()), chart.x(0),
                    chart.y(side.arenaMib), chart.x(side.kernelMs()));
  }
  const Measurement &last = sides.back();
  auto fullest = std::ranges::max_element(last.memory, {}, &MemoryUse::mib);
  if (fullest != last.memory.end()) {
    double x = chart.x((fullest->startMs + fullest->endMs) / 2);
    bool isLate = x > (kPlotLeft + kPlotRight) / 2;
    chart.marks.add(R"(<circle class="peak side{0}" cx="{1}" cy="{2}" r="3"/>)"
                    R"(<text x="{3}" y="{4}" class="label {5}">{6} MiB in {7}</text>)",
                    sides.size() - 1, x, chart.y(fullest->mib), x + (isLate ? -6 : 6),
                    chart.y(fullest->mib) - 5, isLate ? "end" : "start", figure(fullest->mib),
                    last.kernels[fullest->kernel].stage);
  }
  return chart.finish("milliseconds into the step", "MiB");
}

} // namespace weft::report
