#pragma once

#include "runtime/support/Files.h"
#include "runtime/weights/CheckRecord.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace weft::runtime {

using Shape = std::vector<int64_t>;
using Metadata = std::map<std::string, std::string>;

/// Such as "[8000, 256]".
std::string formatShape(const Shape &shape);
int64_t elementCount(const Shape &shape);

/// A row-major tensor whose bytes something else owns.
struct StoredTensor {
  std::string name;
  /// As the format spells it: "F32", "F16", "BF16", "I32" and so on.
  std::string dtype;
  Shape shape;
  std::string_view bytes;
  /// Whether they are part of a `MappedFile`.
  bool isMapped = false;

  static StoredTensor ofFloats(std::string name, Shape shape, const float *values);
  int64_t elementCount() const { return runtime::elementCount(shape); }
  /// Gives back the pages that reading it has made resident, if it is mapped.
  void release() const;
};

/// The tensors of a safetensors file, or of all the shards of an index, mapped into memory.
class Safetensors {
public:
  /// `path` is a `.safetensors` file or a `.safetensors.index.json`. Every offset is checked.
  explicit Safetensors(const Path &path);
  /// Opens `STEM.safetensors` in `folder`, or else `STEM.safetensors.index.json`.
  static Safetensors inFolder(const Path &folder, std::string_view stem);

  /// The same, under another name in messages.
  Safetensors renamed(Path path) && {
    filePath = std::move(path);
    return std::move(*this);
  }

  /// Also has those tensors of `other` that it lacks, with `prefix` before their names.
  void layOver(std::shared_ptr<const Safetensors> other, const std::string &prefix = "");

  const Path &path() const { return filePath; }
  const Metadata &metadata() const { return notes; }
  const std::map<std::string, StoredTensor> &tensors() const { return byName; }
  /// Null if there is none.
  const StoredTensor *find(const std::string &name) const;
  /// Converts a tensor of F64, F32, F16 or BF16, and refuses any other, or one that is not finite.
  void readFloats(const StoredTensor &tensor, float *destination) const;
  std::vector<float> readFloats(const StoredTensor &tensor) const;
  /// Refuses a NaN or an infinity in a tensor that is used without `readFloats`.
  void checkFinite(const StoredTensor &tensor) const;
  /// Calls `check` for each. A large file is read for this only once while it stays unchanged.
  void checkOnce(const std::vector<const StoredTensor *> &tensors,
                 const std::function<void(const StoredTensor &)> &check) const;

  /// Of all its tensors, however a file orders them.
  std::string checksum() const;
  /// Whether that is `expected`. If so, the file is read only once while it stays unchanged.
  bool hasChecksum(const std::string &expected) const;

private:
  void addFile(const Path &path);
  void addShards(const Path &index);

  Path filePath;
  std::vector<MappedFile> files;
  std::vector<std::shared_ptr<const Safetensors>> below;
  CheckRecord record;
  Metadata notes;
  std::map<std::string, StoredTensor> byName;
};

std::string checksumOfTensors(std::span<const StoredTensor> tensors);

/// Nothing if `contents` are not those of a safetensors file.
std::optional<Metadata> metadataIn(std::string_view contents);

/// Writes atomically, with as many tensors as possible aligned for use in place.
void writeSafetensors(const Path &path, std::vector<StoredTensor> tensors,
                      const Metadata &metadata);

} // namespace weft::runtime
