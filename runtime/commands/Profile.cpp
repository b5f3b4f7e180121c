#include "runtime/commands/Profile.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <cmath>

namespace weft::runtime {

static std::vector<KernelProfile> sumAlike(const std::vector<KernelProfile> &kernels) {
  std::vector<KernelProfile> sums;
  for (const KernelProfile &kernel : kernels) {
    if (kernel.calls == 0)
      continue;
    auto sum = std::ranges::find_if(sums, [&](const KernelProfile &other) {
      return other.kernel == kernel.kernel && other.origin == kernel.origin;
    });
    if (sum == sums.end())
      sum = sums.insert(
          sum, {.kernel = kernel.kernel, .origin = kernel.origin, .bottleneck = kernel.bottleneck});
    sum->calls += kernel.calls;
    sum->seconds += kernel.seconds;
    sum->flops += kernel.flops;
    sum->bytes += kernel.bytes;
  }
  return sums;
}

static std::string whyFarFromRoofline(const KernelProfile &sum) {
  constexpr double kShortCallSeconds = 10e-6;
  if (sum.seconds < kShortCallSeconds * static_cast<double>(sum.calls))
    return "its calls are too short to repay starting them";
  return sum.bottleneck.empty() ? "it does more for each element than to move it" : sum.bottleneck;
}

Profile::Profile(const std::vector<KernelProfile> &kernels, int steps, Roofline roofline) {
  double total = 0;
  for (const KernelProfile &kernel : kernels)
    total += kernel.seconds;
  for (const KernelProfile &sum : sumAlike(kernels)) {
    double computing = sum.flops / roofline.flopsPerSecond,
           moving = sum.bytes / roofline.bytesPerSecond;
    // Operands that pass faster than memory delivers them were in a cache, or not all read.
    bool isCached = moving > sum.seconds;
    std::string_view bound = isCached ? "cache" : computing > moving ? "compute" : "memory";
    if (roofline.flopsPerSecond == 0)
      bound = "unknown";
    rows.push_back(
        {.milliseconds = 1e3 * sum.seconds / steps,
         .percent = 100 * sum.seconds / total,
         .calls = static_cast<double>(sum.calls) / steps,
         .gigaflopsPerSecond = sum.flops / sum.seconds / 1e9,
         .megabytes = sum.bytes / steps / 1e6,
         .gigabytesPerSecond = sum.bytes / sum.seconds / 1e9,
         .percentOfRoofline = 100 * std::max(computing, isCached ? 0 : moving) / sum.seconds,
         .bound = bound,
         .origin = sum.origin,
         .kernel = sum.kernel,
         .remark = {}});
    constexpr double kNotablePercent = 5, kFarPercent = 33;
    if (Row &row = rows.back(); row.percent >= kNotablePercent && !isCached &&
                                roofline.flopsPerSecond > 0 && row.percentOfRoofline < kFarPercent)
      row.remark = whyFarFromRoofline(sum);
  }
  std::ranges::sort(rows, std::greater(), &Row::milliseconds);
}

std::string Profile::asTable() const {
  size_t width = 0;
  for (const Row &row : rows)
    width = std::max(width, row.origin.size());
  std::string text =
      formatted("{:>9} {:>5} {:>6} {:>8} {:>9} {:>7} {:>8}  {:7}  {:{}}  kernel\n", "ms", "%",
                "calls", "GFLOP/s", "MB", "GB/s", "roofline", "bound", "origin", width);
  for (const Row &row : rows)
    appendFormatted(
        text, "{:9.3f} {:5.1f} {:6g} {:8.1f} {:9.2f} {:7.1f} {:>8}  {:7}  {:{}}  {}\n",
        row.milliseconds, row.percent, row.calls, row.gigaflopsPerSecond, row.megabytes,
        row.gigabytesPerSecond,
        std::isfinite(row.percentOfRoofline) ? formatted("{:.0f}%", row.percentOfRoofline) : "-",
        row.bound, printable(row.origin), width, row.kernel);
  for (const Row &row : rows)
    if (!row.remark.empty())
      appendFormatted(
          text, "remark: {} takes {:.0f}% of the time, at {:.0f}% of its roofline: {}\n",
          printable(row.origin), row.percent, row.percentOfRoofline, printable(row.remark));
  return text;
}

std::string Profile::asJson() const {
  Json list = Json::array();
  for (const Row &row : rows) {
    list.push_back({{"ms", row.milliseconds},
                    {"percent", row.percent},
                    {"calls", row.calls},
                    {"gflops", row.gigaflopsPerSecond},
                    {"mb", row.megabytes},
                    {"gb_per_s", row.gigabytesPerSecond},
                    {"percent_of_roofline", row.percentOfRoofline},
                    {"bound", row.bound},
                    {"origin", row.origin},
                    {"kernel", row.kernel}});
    if (!row.remark.empty())
      list.back()["remark"] = row.remark;
  }
  return list.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string describeStep(const Manifest &manifest, const std::vector<int> &functions,
                         const Frame &frame) {
  Json step = {{"examples", frame.examples}, {"sizes", Json::object()}};
  for (int function : functions)
    step["functions"].push_back(manifest.functions[function].name);
  for (size_t dim = 0; dim < manifest.dims.size(); ++dim)
    if (manifest.dims[dim].kind != Dim::Kind::Fixed)
      step["sizes"][manifest.dims[dim].name] = frame.sizes[dim];
  return step.dump();
}

} // namespace weft::runtime
