#pragma once

#include "mlir/Pass/PassManager.h"

#include <chrono>

namespace weft {

/// Where the time of compilation goes. While one of these lives, every `Phase` is counted in it.
class Timing {
public:
  Timing();
  Timing(const Timing &) = delete;
  ~Timing();

  /// A table of the phases, each with its longest parts.
  void print(llvm::raw_ostream &stream) const;

  /// Counts `seconds` for a part of the phase that is running.
  static void addPart(const std::string &name, double seconds);
  /// Makes each pass such a part.
  static void watch(mlir::PassManager &passes);

  class Stopwatch {
  public:
    double seconds() const {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }

  private:
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  };

  /// Lasts until the end of its scope. Phases do not nest, and those of one name add up.
  class Phase {
  public:
    explicit Phase(llvm::StringLiteral name);
    Phase(const Phase &) = delete;
    ~Phase();

  private:
    Stopwatch stopwatch;
  };

private:
  struct Account {
    double seconds = 0;
    std::map<std::string, double> parts;
  };

  Stopwatch stopwatch;
  llvm::MapVector<llvm::StringRef, Account> phases;
  llvm::StringRef running;
};

} // namespace weft
