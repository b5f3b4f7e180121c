#include "runtime/commands/Profile.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

Profile::Profile(const std::vector<KernelProfile> &kernels, int steps) {
  double total = 0;
  for (const KernelProfile &kernel : kernels)
    total += kernel.seconds;
  for (const KernelProfile &kernel : kernels)
    if (kernel.calls > 0)
      rows.push_back({1e3 * kernel.seconds / steps, 100 * kernel.seconds / total,
                      static_cast<double>(kernel.calls) / steps,
                      kernel.flops / kernel.seconds / 1e9, kernel.bytes / kernel.seconds / 1e9,
                      kernel.origin, kernel.kernel});
  std::ranges::sort(rows, std::greater(), &Row::milliseconds);
}

std::string Profile::asTable() const {
  size_t width = 0;
  for (const Row &row : rows)
    width = std::max(width, row.origin.size());
  std::string text = formatted("{:>9} {:>5} {:>6} {:>8} {:>7}  {:{}}  kernel\n", "ms", "%", "calls",
                               "GFLOP/s", "GB/s", "origin", width);
  for (const Row &row : rows)
    appendFormatted(text, "{:9.3f} {:5.1f} {:6g} {:8.1f} {:7.1f}  {:{}}  {}\n", row.milliseconds,
                    row.percent, row.calls, row.gigaflopsPerSecond, row.gigabytesPerSecond,
                    printable(row.origin), width, row.kernel);
  return text;
}

std::string Profile::asJson() const {
  Json list = Json::array();
  for (const Row &row : rows)
    list.push_back({{"ms", row.milliseconds},
                    {"percent", row.percent},
                    {"calls", row.calls},
                    {"gflops", row.gigaflopsPerSecond},
                    {"gb_per_s", row.gigabytesPerSecond},
                    {"origin", row.origin},
                    {"kernel", row.kernel}});
  return list.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace weft::runtime
