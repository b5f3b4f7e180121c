#include "test/cuda/driver/Settings.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>
#include <sstream>

namespace weft::standin {

static std::string variable(const char *name, const char *otherwise) {
  const char *value = std::getenv(name);
  return value ? value : otherwise;
}

static std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);)
    parts.push_back(part);
  return parts;
}

static DeviceModel modelNamed(const std::string &name) {
  static const std::map<std::string, DeviceModel> kModels = {
      {"7.5", {75, 64 << 10, 64 << 10, 1024, 16}},
      {"8.0", {80, 163 << 10, 164 << 10, 2048, 32}},
      {"8.6", {86, 99 << 10, 100 << 10, 1536, 16}},
      {"9.0", {90, 227 << 10, 228 << 10, 2048, 32}}};
  if (!kModels.contains(name))
    throw std::invalid_argument("the CUDA stand-in has no device of capability " + name);
  return kModels.at(name);
}

std::vector<int> visibleDevices(std::string_view list, int count) {
  std::vector<int> visible;
  for (const std::string &entry : split(std::string(list), ',')) {
    int index = -1;
    const char *end = entry.data() + entry.size();
    if (std::from_chars(entry.data(), end, index).ptr != end || index < 0 || index >= count ||
        std::ranges::count(visible, index))
      break;
    visible.push_back(index);
  }
  return visible;
}

Settings Settings::fromEnvironment() {
  Settings settings{.memoryBytes = std::stoull(variable("WEFT_STAND_IN_MEMORY", "17179869184")),
                    .driverVersion = std::stoi(variable("WEFT_STAND_IN_DRIVER", "13000")),
                    .reportPath = variable("WEFT_STAND_IN_REPORT", "")};
  std::vector<std::string> names = split(variable("WEFT_STAND_IN_DEVICES", "9.0"), ',');
  std::vector<int> visible(names.size());
  std::iota(visible.begin(), visible.end(), 0);
  if (const char *list = std::getenv("CUDA_VISIBLE_DEVICES"))
    visible = visibleDevices(list, static_cast<int>(names.size()));
  for (int index : visible)
    settings.devices.emplace_back(index, modelNamed(names[index]));
  if (auto failure = split(variable("WEFT_STAND_IN_FAIL", ""), ':'); !failure.empty()) {
    settings.failingFunction = failure[0];
    settings.failingCall = std::stoull(failure.at(1));
  }
  return settings;
}

} // namespace weft::standin
