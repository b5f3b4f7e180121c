#include "runtime/parallel/GradientSums.h"

#include <algorithm>

namespace weft::runtime {

GradientSums::GradientSums(Session &session, int function, Ranks &ranks)
    : session(session), ranks(ranks), stores(session.manifest().functions[function].stores),
      isFinished(stores.size()) {}

bool GradientSums::isGradient(size_t store) const {
  return session.manifest().globals[stores[store].global].role == Global::Role::Gradient;
}

void GradientSums::betweenKernels(const Frame &frame, std::span<const int> finished) {
  for (int store : finished)
    isFinished[store] = true;
  for (; next < stores.size() && (isFinished[next] || !isGradient(next)); ++next)
    if (isGradient(next))
      ranks.startAdding({static_cast<float *>(frame.stores[next]),
                         session.bytesOf(stores[next].global) / sizeof(float)});
}

void GradientSums::complete() {
  for (; next < stores.size(); ++next)
    if (isGradient(next))
      ranks.startAdding(session.write(stores[next].global));
  ranks.awaitSums();
  next = 0;
  isFinished.assign(stores.size(), false);
}

void GradientSums::clearGradients() {
  for (size_t store = 0; store < stores.size(); ++store)
    if (isGradient(store))
      std::ranges::fill(session.write(stores[store].global), 0.0F);
}

} // namespace weft::runtime
