#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::runtime {

/// A line of a user's file.
struct Place {
  std::shared_ptr<const std::string> file;
  int64_t line = 0;

  /// "FILE:LINE", or the file alone if it has no lines.
  std::string text() const { return line == 0 ? *file : *file + ":" + std::to_string(line); }
};

/// One tensor for each example, end to end. A real element is held as the bits of a float.
class Field {
public:
  /// The size of an axis that cannot be seen, because it lies inside an empty one.
  static constexpr int32_t kUnknownSize = -1;

  /// Forgets the examples and keeps their storage.
  void clear();
  /// Adds an example and returns its elements, zeros, which are valid until the next is added.
  std::span<int32_t> add(std::span<const int32_t> shape);
  std::span<int32_t> add(int32_t length) { return add(std::span(&length, 1)); }

  std::span<const int32_t> shape(int example) const {
    return std::span(shapes).subspan(example * rank, rank);
  }
  std::span<const int32_t> elements(int example) const {
    return std::span(values).subspan(starts[example], starts[example + 1] - starts[example]);
  }
  std::span<int32_t> edit(int example) {
    return std::span(values).subspan(starts[example], starts[example + 1] - starts[example]);
  }
  std::span<const int32_t> elements() const { return values; }

private:
  size_t rank = 0;
  std::vector<int32_t> shapes, values;
  std::vector<size_t> starts = {0};
};

/// The caller's inputs to one call, by name.
struct Batch {
  int examples = 0;
  std::map<std::string, Field> fields;
  /// Where each example was read from; empty when they were made by the runtime.
  std::vector<Place> places;

  /// Forgets the examples and keeps their storage.
  void clear();
  /// Adds a copy of one example of another batch.
  void addFrom(const Batch &other, int example);
  /// Becomes the examples of `whole` from `first` up to `end`, as far as it has them.
  void takeSlice(const Batch &whole, int first, int end);
  /// How a message about an example begins.
  std::string describe(int example) const;
};

} // namespace weft::runtime
