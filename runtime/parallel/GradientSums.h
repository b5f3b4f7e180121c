#pragma once

#include "runtime/parallel/Ranks.h"
#include "runtime/session/Session.h"

namespace weft::runtime {

/// Adds up the gradients that one function stores over all ranks. As the listener of a call, it
/// sends each as soon as it is complete. Every rank sends them in the order of the stores.
class GradientSums : public CallListener {
public:
  GradientSums(Session &session, int function, Ranks &ranks);

  void betweenKernels(const Frame &frame, std::span<const int> finished) override;
  /// Sends those that no call has, and waits for all.
  void complete();
  /// For a rank that has no example in this step.
  void clearGradients();

private:
  bool isGradient(size_t store) const;

  Session &session;
  Ranks &ranks;
  const std::vector<Store> &stores;
  std::vector<bool> isFinished;
  size_t next = 0;
};

} // namespace weft::runtime
