#include "runtime/data/Dataset.h"

namespace weft::runtime {

const Frame &Dataset::feed(Session &session, int function, Batch &batch, Memory &memory,
                           const Moment &moment) {
  if (startsEpoch(moment.step))
    memory.clear();
  fill(moment.step, batch);
  return session.run(function, batch, memory, moment);
}

int usualMicroBatches(const Session &session, const Task &task, const Batch &batch, int ranks) {
  // Matmuls gain little from more rows.
  constexpr int64_t kTokens = 512;
  if (!task.adapts || task.carryMemory || session.engine().deviceMemory())
    return 1;
  return static_cast<int>(
      std::clamp<int64_t>((countTokens(batch) / ranks + kTokens - 1) / kTokens, 1, batch.examples));
}

int64_t countTokens(const Batch &batch) {
  int64_t elements = 0;
  for (const auto &[name, field] : batch.fields)
    elements = std::max(elements, std::ssize(field.elements()));
  return elements;
}

void setLearnedSizes(Session &session, const Dataset &data) {
  if (data.vocabularies())
    setLearnedSizes(session, *data.vocabularies());
}

} // namespace weft::runtime
