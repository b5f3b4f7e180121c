#include "runtime/data/ExampleSpool.h"

#include "runtime/support/Messages.h"
#include "runtime/support/Shuffle.h"

#include <algorithm>

namespace weft::runtime {
namespace {

std::span<const int32_t> takeField(const int32_t *&next) {
  std::span elements(next + 1, *next);
  next += 1 + *next;
  return elements;
}

} // namespace

std::span<int32_t> FieldSlot::addTo(Batch &batch, std::span<const int32_t> elements) const {
  auto length = static_cast<int32_t>(elements.size());
  std::span<int32_t> copy = batch.fields[name].add(std::span(&length, isScalar ? 0 : 1));
  std::ranges::copy(elements, copy.begin());
  return copy;
}

ExampleSpool::ExampleSpool(std::vector<FieldSlot> slots, const DataOptions &options,
                           int64_t firstShuffled)
    : slots(std::move(slots)), source(options.source.name()), seed(options.seed),
      isTraining(options.isTraining), firstShuffled(firstShuffled), size(options.batch) {}

void ExampleSpool::add(const Example &example) {
  if (files.empty() || files.back() != example.place.file)
    files.push_back(example.place.file);
  records.add(Entry{codes.size(), example.place.line, std::ssize(files) - 1});
  for (const std::vector<int32_t> &field : example.fields) {
    codes.add(static_cast<int32_t>(field.size()));
    codes.add(field);
  }
}

void ExampleSpool::skip(const Place &place) {
  if (skipped++ == 0)
    firstSkipped = place;
}

void ExampleSpool::finish(std::string_view noun, Legend given) {
  if (records.size() == 0)
    fail("{}: has no {}{}", source, noun, skipped > 0 ? " with its labels" : "s");
  if (skipped > 0)
    notice("{}: examples that lack their text or a label were skipped: {}, the first at {}", source,
           skipped, firstSkipped.text());
  legend = std::move(given);
  settleLabels();
  codes.finish();
  records.finish();
  size = static_cast<int>(std::min<int64_t>(size, records.size()));
  for (int64_t index = 0; index < records.size(); ++index) {
    std::vector<std::span<const int32_t>> fields = fieldsOf(index);
    hash = hashFields(combineHash(hash, fields.front().size()), fields);
  }
}

void ExampleSpool::settleLabels() {
  if (legend.labels)
    legend.labels->finish();
}

/// Of the labels' rows, since their codes are others once a resumed run has the vocabulary.
uint64_t ExampleSpool::hashFields(uint64_t all, Fields fields) const {
  for (size_t field = 0; field < fields.size(); ++field)
    for (int32_t code : fields[field])
      all = combineHash(all, holdsLabels(slots[field]) ? legend.labels->rowOf(code) : code);
  return all;
}

int ExampleSpool::examplesIn(int64_t step) const {
  return static_cast<int>(std::min<int64_t>(size, records.size() - step % stepsPerEpoch() * size));
}

Place ExampleSpool::placeOf(int64_t index) const {
  return {files[records.data()[index].file], records.data()[index].line};
}

std::vector<std::span<const int32_t>> ExampleSpool::fieldsOf(int64_t index) const {
  std::vector<std::span<const int32_t>> fields(slots.size());
  const int32_t *next = codes.data() + records.data()[index].start;
  std::ranges::generate(fields, [&] { return takeField(next); });
  return fields;
}

std::pair<int64_t, int64_t> ExampleSpool::drawKey(int64_t step, int example) const {
  int64_t epoch = isTraining ? step / stepsPerEpoch() : 0,
          index = step % stepsPerEpoch() * size + example;
  if (isTraining && epoch >= firstShuffled)
    index = permuted(index, records.size(), Random(seed, Purpose::Stage, {0, epoch}).bits());
  return {epoch, index};
}

void ExampleSpool::fill(int64_t step, Batch &batch) {
  batch.clear();
  unseen.clear();
  batch.examples = examplesIn(step);
  for (int example = 0; example < batch.examples; ++example) {
    int64_t index = drawKey(step, example).second;
    batch.places.push_back(placeOf(index));
    for (const int32_t *next = codes.data() + records.data()[index].start;
         const FieldSlot &slot : slots)
      if (std::span<int32_t> elements = slot.addTo(batch, takeField(next)); holdsLabels(slot))
        decodeLabels(elements, example);
  }
}

void ExampleSpool::decodeLabels(std::span<int32_t> labels, int example) {
  for (int position = 0; int32_t &label : labels) {
    if (label < 0)
      unseen.push_back({slots.back().name, legend.labels->unseenName(label), example, position});
    label = std::max(legend.labels->rowOf(label), 0);
    ++position;
  }
}

} // namespace weft::runtime
