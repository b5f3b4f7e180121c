#pragma once

#include "runtime/data/LabelEncoder.h"

namespace weft::runtime {

/// A field of a stage's examples, which is a scalar or has one dimension.
struct FieldSlot {
  std::string name;
  bool isScalar = false;

  /// Adds an example's part of the field to `batch`, and returns the copy.
  std::span<int32_t> addTo(Batch &batch, std::span<const int32_t> elements) const;
};

struct Example {
  Place place;
  /// The elements of each `FieldSlot`, in order.
  std::vector<std::vector<int32_t>> fields;
};

/// Any number of plain values, which can be read once they are all there.
template <typename Value>
class SpooledArray {
public:
  void add(std::span<const Value> values) {
    spool.write({reinterpret_cast<const char *>(values.data()), values.size_bytes()});
    count += std::ssize(values);
  }
  void add(const Value &value) { add(std::span(&value, 1)); }
  void finish() { file.emplace(spool.finish()); }

  int64_t size() const { return count; }
  const Value *data() const { return reinterpret_cast<const Value *>(file->bytes().data()); }

private:
  Spool spool;
  std::optional<MappedFile> file;
  int64_t count = 0;
};

/// Examples in mapped temporary files. An epoch's last batch may be short.
class ExampleSpool : public Dataset {
public:
  /// What gives the numbers their meaning. Each may be null.
  struct Legend {
    std::shared_ptr<const Vocabularies> vocabularies = nullptr;
    /// What made the codes of the last field.
    std::shared_ptr<LabelEncoder> labels = nullptr;
    std::shared_ptr<const GroundTruth> truth = nullptr;
  };

  /// Training shuffles the epochs from `firstShuffled` on, which counts from 0.
  ExampleSpool(std::vector<FieldSlot> slots, const DataOptions &options, int64_t firstShuffled);

  void add(const Example &example);
  /// Counts an example that lacks its text or a label.
  void skip(const Place &place);
  /// Ends the adding. Refuses data with no examples, which the message calls `noun`s.
  void finish(std::string_view noun, Legend given);

  int batchSize() const override { return size; }
  int64_t stepsPerEpoch() const override { return (records.size() + size - 1) / size; }
  uint64_t fingerprint() const override { return hash; }
  std::shared_ptr<const Vocabularies> vocabularies() const override { return legend.vocabularies; }
  std::span<const UnseenLabel> unseenLabels() const override { return unseen; }
  const GroundTruth *groundTruth() const override { return legend.truth.get(); }
  /// The epoch and the example, so that draws do not depend on the size of the batch.
  std::pair<int64_t, int64_t> drawKey(int64_t step, int example) const override;
  void fill(int64_t step, Batch &batch) override;

protected:
  using Fields = std::span<const std::span<const int32_t>>;

  int examplesIn(int64_t step) const;
  Place placeOf(int64_t index) const;
  std::vector<std::span<const int32_t>> fieldsOf(int64_t index) const;
  /// `finish` calls the first, and then the second for each example.
  virtual void settleLabels();
  virtual uint64_t hashFields(uint64_t all, Fields fields) const;

private:
  /// From `start` on, the codes have each field's length and then its elements.
  struct Entry {
    int64_t start, line, file;
  };

  bool holdsLabels(const FieldSlot &slot) const { return legend.labels && &slot == &slots.back(); }
  void decodeLabels(std::span<int32_t> labels, int example);

  std::vector<FieldSlot> slots;
  std::string source;
  uint64_t seed, hash = 0;
  bool isTraining;
  int64_t firstShuffled;
  int size;
  SpooledArray<int32_t> codes;
  SpooledArray<Entry> records;
  std::vector<std::shared_ptr<const std::string>> files;
  int64_t skipped = 0;
  Place firstSkipped;
  Legend legend;
  std::vector<UnseenLabel> unseen;
};

} // namespace weft::runtime
