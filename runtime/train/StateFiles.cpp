#include "runtime/train/StateFiles.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/OutputKinds.h"

#include <algorithm>

namespace weft::runtime {
namespace fs = std::filesystem;

constexpr std::string_view kStatePrefix = "state-";

static OutputKind stateOutput(int64_t step, const Metadata &run) {
  return tensorsOutput("a state of this run", [step, run](Metadata state) {
    auto agrees = [&](const char *key) { return !run.contains(key) || run.at(key) == state[key]; };
    return state.contains("metrics_bytes") && state["step"] == std::to_string(step) &&
           std::ranges::all_of(std::array{"task", "seed", "batch", "data"}, agrees);
  });
}

Path StateFiles::pathOf(int64_t step) const {
  return folder / formatted("{}{}.safetensors", kStatePrefix, step);
}

std::vector<int64_t> StateFiles::steps() const {
  std::vector<int64_t> found;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    if (!name.starts_with(kStatePrefix))
      continue;
    int64_t step = std::strtoll(name.c_str() + kStatePrefix.size(), nullptr, 10);
    if (step > 0 && name == pathOf(step).filename())
      found.push_back(step);
  }
  std::ranges::sort(found);
  return found;
}

void StateFiles::check(int64_t step, const Metadata &run) const {
  checkOutput(pathOf(step), stateOutput(step, run));
}

void StateFiles::removeOthers(int64_t kept, const Metadata &run) const {
  for (int64_t step : steps())
    if (step != kept && is_regular_file(pathOf(step)) &&
        stateOutput(step, run).recognises(MappedFile(pathOf(step)).bytes()))
      fs::remove(pathOf(step));
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (AtomicFile::isDraft(entry.path()))
      fs::remove(entry.path());
}

} // namespace weft::runtime
