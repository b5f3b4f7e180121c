#include "runtime/fields/Expansion.h"

#include <algorithm>

namespace weft::runtime {

Expansion::Expansion(const FieldSet &fields, std::vector<Coded> coded)
    : fields(fields), examples(std::move(coded)), costlyParts(examples.size()),
      faults(examples.size()) {
  while (fields.hasCostlyPart() &&
         std::ssize(helpers) <
             std::min<int64_t>(fields.context.options.threads - 1, std::ssize(examples)))
    helpers.emplace_back([this] { work(); });
}

void Expansion::work() {
  Unseen none;
  for (size_t example = 0; (example = next++) < examples.size();) {
    try {
      costlyParts[example].places = {examples[example].place};
      fields.expand(FieldSet::Part::Costly, examples[example].codes, costlyParts[example], none);
    } catch (...) {
      faults[example] = std::current_exception();
    }
  }
}

void Expansion::take(Batch &batch, Unseen &unseen) {
  if (fields.hasCostlyPart())
    work();
  helpers.clear();
  batch.clear();
  unseen = {};
  for (size_t example = 0; example < examples.size(); ++example, ++batch.examples) {
    if (faults[example])
      std::rethrow_exception(faults[example]);
    batch.places.push_back(examples[example].place);
    fields.expand(FieldSet::Part::Cheap, examples[example].codes, batch, unseen);
    for (const auto &[name, field] : std::exchange(costlyParts[example].fields, {}))
      std::ranges::copy(field.elements(), batch.fields[name].add(field.shape(0)).begin());
  }
}

} // namespace weft::runtime
