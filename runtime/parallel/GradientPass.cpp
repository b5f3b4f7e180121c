#include "runtime/parallel/GradientPass.h"

#include <algorithm>

namespace weft::runtime {

GradientPass::GradientPass(Session &session, const Task &task, Ranks &ranks, Slices &slices)
    : session(session), task(task), function(session.manifest().functions[task.gradient]),
      lossOutput(findOutput(function, "loss")), ranks(ranks), slices(slices),
      sums(session, task.gradient, ranks) {
  if (!task.accumulate)
    return;
  const Manifest &manifest = session.manifest();
  const Function &adder = manifest.functions[task.accumulate.value()];
  for (const Store &store : adder.stores)
    for (int other : adder.loads)
      if (other != store.global && manifest.globals[other].of == manifest.globals[store.global].of)
        partners.emplace_back(store.global, other);
}

double GradientPass::divide(const Batch &batch, Moment moment) {
  double losses = 0;
  for (Slice &slice : slices.own()) {
    slice.batch.takeSlice(batch, slice.first, slice.end);
    if (slice.batch.examples == 0) {
      slice.memory.clear();
      continue;
    }
    moment.firstExample = slice.first;
    slice.losses =
        session.countOutput(task.gradient, lossOutput, slice.batch, slice.memory, moment);
    losses += static_cast<double>(slice.losses);
  }
  ranks.add(std::span(&losses, 1));
  return losses;
}

void GradientPass::setGradientsAside() {
  for (auto [gradient, earlier] : partners)
    session.swap(gradient, earlier);
}

void GradientPass::run(const Batch &batch, Moment moment) {
  if (slices.isWholeBatch()) {
    moment.outputsCanWait = true;
    onlyCall = &session.run(task.gradient, batch, slices.own().front().memory, moment);
    return;
  }
  double losses = divide(batch, moment);
  // A gradient that has yet to be added to others cannot be sent.
  CallListener *listener = slices.own().size() == 1 && ranks.count() > 1 ? &sums : nullptr;
  bool hasGradients = false;
  total = {};
  for (Slice &slice : slices.own()) {
    if (slice.batch.examples == 0)
      continue;
    if (hasGradients)
      setGradientsAside();
    moment.firstExample = slice.first;
    moment.share = static_cast<float>(static_cast<double>(slice.losses) / std::max(losses, 1.0));
    total.add(function, session.run(task.gradient, slice.batch, slice.memory, moment, listener),
              lossOutput);
    if (std::exchange(hasGradients, true))
      session.run(task.accumulate.value(), moment);
  }
  if (!hasGradients)
    sums.clearGradients();
  if (ranks.count() > 1)
    sums.complete();
  ranks.add(std::span(&total.sum, 1));
  total.count = static_cast<int64_t>(losses);
}

Mean GradientPass::loss() const {
  Mean mean = total;
  if (onlyCall)
    mean.add(function, *onlyCall, lossOutput);
  return mean;
}

} // namespace weft::runtime
