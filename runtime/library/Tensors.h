#pragma once

#include "runtime/Engine.h"
#include "runtime/session/Batch.h"

#include <dlpack/dlpack.h>

namespace weft::runtime {

struct DeleteTensor {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};
using OwnedTensor = std::unique_ptr<DLManagedTensor, DeleteTensor>;

/// A tensor for the caller, with a copy of `elements`, which take four bytes each.
OwnedTensor makeTensor(Element element, std::vector<int64_t> shape, const void *elements);

/// A caller's tensor, whose device and type have been checked. `what` names it in messages.
class GivenTensor {
public:
  GivenTensor(const DLTensor &tensor, Element element, std::string what);

  std::span<const int64_t> shape() const { return {tensor.shape, strides.size()}; }
  /// Converts all of it, or one row of its first axis, to elements of four bytes.
  void copyTo(void *elements, std::optional<int64_t> row = {}) const;

private:
  template <typename Stored>
  void copyAs(const char *first, size_t axis, int32_t *&next) const;
  template <typename Stored>
  int32_t convert(Stored value) const;

  const DLTensor &tensor;
  Element element;
  std::string what;
  /// In bytes.
  std::vector<int64_t> strides;
};

/// The tensors of one call: a group of them for each example, or for each stack of examples.
class Groups {
public:
  /// Fills `batch` with the caller's inputs to `function`.
  Groups(const Function &function, std::span<const DLTensor> inputs, Batch &batch);

  size_t count() const { return stacks.size(); }
  /// The outputs of the call, group by group.
  std::vector<OwnedTensor> collect(const Frame &frame) const;

private:
  void addGroup(std::span<const Port *const> ports, std::span<const DLTensor> tensors,
                Batch &batch);
  OwnedTensor collect(const Frame &frame, int output, int first, std::optional<int> stack) const;

  const Function &function;
  /// How many examples each group has, if it is a stack.
  std::vector<std::optional<int>> stacks;
};

} // namespace weft::runtime
