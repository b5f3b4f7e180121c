#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace weft {

/// The plugins that come with Halide for the CPU.
inline constexpr std::array kAutoschedulers = {"Mullapudi2016", "Adams2019", "Li2018"};

struct AutoschedulerOptions {
  std::string name;
  /// The plugin's own, such as `parallelism` and `beam_size`.
  std::map<std::string, std::string> parameters;
  /// The sizes to schedule for, by the names of dimensions that get theirs at run time.
  std::map<std::string, int32_t> estimates;
  /// Of CPU time, to schedule and compile one kernel.
  int seconds = 300;

  std::string describePlugin() const {
    std::string text = name;
    for (const auto &[key, value] : parameters)
      text += " " + key + "=" + value;
    return text;
  }

  /// Everything here that changes the code, for cache keys.
  std::string describe() const {
    std::string text = describePlugin();
    for (const auto &[dim, size] : estimates)
      text += " " + dim + ":" + std::to_string(size);
    return text;
  }
};

} // namespace weft
