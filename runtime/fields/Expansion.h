#pragma once

#include "runtime/fields/FieldSet.h"

#include <atomic>
#include <thread>

namespace weft::runtime {

/// The making of one batch from its examples' codes. The costly fields start at once, on other
/// threads, and whoever takes the batch helps with what is left.
class Expansion {
public:
  struct Coded {
    Place place;
    /// They must outlive the expansion.
    std::vector<std::span<const int32_t>> codes;
  };

  Expansion(const FieldSet &fields, std::vector<Coded> coded);
  ~Expansion() { next = examples.size(); }

  /// Replaces the examples of `batch`.
  void take(Batch &batch, Unseen &unseen);

private:
  void work();

  const FieldSet &fields;
  std::vector<Coded> examples;
  /// As `examples`.
  std::vector<Batch> costlyParts;
  std::vector<std::exception_ptr> faults;
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> helpers;
};

} // namespace weft::runtime
