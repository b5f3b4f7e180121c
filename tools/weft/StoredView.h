#pragma once

#include "frontend/Checkpoint.h"
#include "runtime/weights/Safetensors.h"

namespace weft::tools {

/// Whether `name` stands for one tensor for each position of the first stored axis, by a star.
inline bool isStacked(const std::string &name) { return name.find('*') != std::string::npos; }
inline std::string nameOfSlice(std::string pattern, int64_t position) {
  return pattern.replace(pattern.find('*'), 1, std::to_string(position));
}

/// Where the elements of one parameter lie in a checkpoint's tensor.
class StoredView {
public:
  /// `shape` is the parameter's, with its learned sizes filled in.
  StoredView(const frontend::TensorMapping &mapping, runtime::Shape shape);

  const runtime::Shape &getStoredShape() const { return storedShape; }
  /// Whether the tensor is the parameter's elements in their own order, and no others.
  bool isPlain() const;

  std::vector<float> read(const std::vector<float> &stored) const;
  /// The same for elements of `unit` bytes, which are only moved.
  std::string read(std::string_view stored, size_t unit) const;
  void write(const std::vector<float> &parameter, std::vector<float> &stored) const;

private:
  /// Visits the parameter's elements in order.
  template <typename Visit>
  void forEachPlace(Visit visit, size_t axis, int64_t place) const;

  runtime::Shape shape, storedShape;
  std::vector<int64_t> strides;
  int64_t start = 0;
};

} // namespace weft::tools
