#pragma once

#include "runtime/support/Files.h"

#include <ctime>
#include <functional>

namespace weft::runtime {

/// Remembers in the user's cache that some files passed a check, for as long as the system says
/// that they have not changed. A record that cannot be read or written only costs the check.
class CheckRecord {
public:
  /// Must come before the check reads the file.
  void addFile(const File &file, std::time_t now = std::time(nullptr));

  void addFilesOf(const CheckRecord &other);
  /// Calls `check`, which throws if it fails, unless these files have passed one of that `name`.
  void checkOnce(std::string_view name, const std::function<void()> &check) const;

private:
  std::string identities, versions;
  /// A file that was just written may change again within one tick of its clock.
  bool hasSettled = true;
};

} // namespace weft::runtime
