// NumPy's format for one array.

#pragma once

#include "runtime/Manifest.h"
#include "runtime/support/Files.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

class NpyFile {
public:
  explicit NpyFile(const Path &path);

  int64_t rows() const { return shape.front(); }
  /// A number or a text, or nested lists of them. A NaN is null.
  Json row(int64_t index) const { return slice(1, index * strides.front()); }

private:
  void parseHeader(std::string_view header);
  Json slice(size_t axis, int64_t offset) const;
  Json element(int64_t offset) const;

  Path path;
  MappedFile file;
  std::string_view data;
  std::vector<int64_t> shape, strides;
  /// As in NumPy's `dtype`.
  char kind = 0;
  size_t itemBytes = 0;
  bool isBigEndian = false;
};

/// What comes before the elements, which have 32 bits, or 8 if they are truth values.
std::string npyHeader(Element element, std::span<const int64_t> shape);

} // namespace weft::runtime
