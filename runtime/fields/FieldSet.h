#pragma once

#include "runtime/fields/FieldCodec.h"

namespace weft::runtime {

/// The fields of a task that some of its functions need.
class FieldSet {
public:
  using Visitor = std::function<void(const Record &, const std::optional<Example> &)>;
  enum class Part : uint8_t { Cheap, Costly };

  /// `stages` are those that are needed.
  FieldSet(const Manifest &manifest, const Task &task, const DataOptions &options,
           std::span<const Stage *const> stages);
  FieldSet(const FieldSet &) = delete;

  /// Gives each record in order, with its example unless it lacks a field.
  void read(const Visitor &visit);
  /// Settles the labels' rows, and says what was odd.
  void finish();

  std::vector<FieldSlot> slots() const;
  uint64_t hash(uint64_t all, FieldCodec::Codes codes) const;
  bool hasCostlyPart() const;
  /// Adds an example's fields of that part to `batch`, whose last place is its own.
  void expand(Part part, FieldCodec::Codes codes, Batch &batch, Unseen &unseen) const;

  FieldContext context;
  /// A caller may add columns.
  RecordRequest request;

private:
  void applyFlags(std::span<const std::unique_ptr<FieldCodec>> all) const;
  /// Stops at the first for which `step` gives false.
  bool forEachField(const Record &record,
                    const std::function<bool(FieldCodec &, FieldCodec::Row)> &step);
  std::optional<Example> encode(const Record &record);

  std::vector<std::unique_ptr<FieldCodec>> codecs;
};

} // namespace weft::runtime
