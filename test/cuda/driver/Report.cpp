#include "test/cuda/driver/Report.h"

#include "test/cuda/driver/Driver.h"

#include <fstream>
#include <nlohmann/json.hpp>

using namespace weft::standin;

static std::map<std::string, uint64_t> countLiveObjects() {
  std::map<std::string, uint64_t> counts;
  for (const auto &[handle, object] : driver().objects)
    ++counts[object->kind()];
  for (const Context &context : driver().contexts) {
    counts["allocations"] += context.memory.allocations;
    counts["contexts"] += context.retained;
  }
  std::erase_if(counts, [](const auto &entry) { return entry.second == 0; });
  return counts;
}

const char *weft_stand_in_report() {
  static auto *const kText = new std::string;
  std::scoped_lock lock(driver().mutex);
  const Statistics &statistics = driver().statistics;
  nlohmann::json report = {{"launches", statistics.launches},
                           {"instructions", statistics.instructions.all},
                           {"tensor_core_instructions", statistics.instructions.tensorCore},
                           {"copied_bytes", statistics.copiedBytes},
                           {"graphs", statistics.graphs},
                           {"graph_replays", statistics.graphReplays},
                           {"matmuls", statistics.matmuls},
                           {"unaligned_matmuls", statistics.unalignedMatmuls},
                           {"multiply_adds", statistics.multiplyAdds},
                           {"unaligned_multiply_adds", statistics.unalignedMultiplyAdds},
                           {"peak_bytes", statistics.peakBytes},
                           {"alive", countLiveObjects()},
                           {"reclaimed", statistics.reclaimed},
                           {"faults", statistics.faults}};
  *kText = report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return kText->c_str();
}

/// This runs after the destructors of the program's static objects. Each process adds a line.
[[gnu::destructor]] static void writeReport() {
  if (const std::string &path = driver().settings.reportPath; !path.empty())
    std::ofstream(path, std::ios::app) << std::string(weft_stand_in_report()) + "\n";
}
