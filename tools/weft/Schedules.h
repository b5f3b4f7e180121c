#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

struct ScheduleFlags {
  /// Patterns for `in`.
  std::vector<std::string> functions;
  bool naive = false, choices = false, session = false;
  std::optional<uint64_t> seed;
  int changes = 3;
};

struct TuneFlags {
  double budget = 0, limit = 60;
  std::string log;
  uint64_t seed = 0;
  int checkSize = 7;
  bool asksCosts = false;
};

// Each returns the exit status.
int printTemplates();
int printSchedule(Request request, const ScheduleFlags &flags);
int tuneSchedule(Request request, const TuneFlags &flags);

} // namespace weft::tools
