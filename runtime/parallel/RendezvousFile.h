#pragma once

#include "runtime/support/Files.h"

#include <optional>

namespace weft::runtime {

/// For launchers without a store: a file in the run's folder that only this user can read.
class RendezvousFile {
public:
  RendezvousFile(const Path &folder, std::string_view job);
  RendezvousFile(const RendezvousFile &) = delete;
  /// Removes what it has written.
  ~RendezvousFile();

  void write(std::string_view text);
  /// Empty if there is none yet. It may also be one that a killed leader left.
  std::optional<std::string> read() const;

private:
  Path path;
};

} // namespace weft::runtime
