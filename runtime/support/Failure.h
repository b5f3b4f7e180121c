#pragma once

#include <string>

namespace weft::runtime {

inline constexpr int kUserFault = 1, kWrongUsage = 2;

struct Failure {
  int status = kUserFault;
  std::string message;

  /// Tells the user, and returns `status`.
  int report() const;
};

/// Describes the `std::exception` that is being handled.
Failure currentFailure();

} // namespace weft::runtime
