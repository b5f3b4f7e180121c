#include "runtime/library/Tensors.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Safetensors.h"

#include <bit>
#include <cstring>
#include <utility>

namespace weft::runtime {
namespace {

/// `kDLBool`, which Debian's DLPack is too old to name.
constexpr uint8_t kBoolCode = 6;
/// DLPack asks for this.
constexpr std::align_val_t kTensorAlignment{256};

struct TensorStorage {
  ~TensorStorage() { operator delete(managed.dl_tensor.data, kTensorAlignment); }

  DLManagedTensor managed{.dl_tensor = {.device = {kDLCPU, 0}}};
  std::vector<int64_t> shape;
};

/// Calls `use` with a zero of the C++ type that `type` describes. False if there is none.
template <typename Use>
bool withStoredType(DLDataType type, const Use &use) {
  auto tryType = [&]<typename Stored>(Stored zero, uint8_t code) {
    bool matches = type.lanes == 1 && type.code == code && type.bits == 8 * sizeof(Stored);
    if (matches)
      use(zero);
    return matches;
  };
  return tryType(float{}, kDLFloat) || tryType(double{}, kDLFloat) || tryType(int8_t{}, kDLInt) ||
         tryType(int16_t{}, kDLInt) || tryType(int32_t{}, kDLInt) || tryType(int64_t{}, kDLInt) ||
         tryType(uint8_t{}, kDLUInt) || tryType(uint16_t{}, kDLUInt) ||
         tryType(uint32_t{}, kDLUInt) || tryType(uint64_t{}, kDLUInt) ||
         tryType(uint8_t{}, kBoolCode);
}

} // namespace

OwnedTensor makeTensor(Element element, std::vector<int64_t> shape, const void *elements) {
  auto storage = std::make_unique<TensorStorage>();
  size_t count = elementCount(shape);
  storage->shape = std::move(shape);
  DLDataType type = element == Element::Bool  ? DLDataType{kBoolCode, 8, 1}
                    : element == Element::Int ? DLDataType{kDLInt, 32, 1}
                                              : DLDataType{kDLFloat, 32, 1};
  void *data = operator new(count * type.bits / 8, kTensorAlignment);
  storage->managed = {.dl_tensor = {.data = data,
                                    .device = {kDLCPU, 0},
                                    .ndim = static_cast<int>(storage->shape.size()),
                                    .dtype = type,
                                    .shape = storage->shape.data()},
                      .manager_ctx = storage.get(),
                      .deleter = [](DLManagedTensor *self) {
                        delete static_cast<TensorStorage *>(self->manager_ctx);
                      }};
  if (element == Element::Bool)
    std::copy_n(static_cast<const int32_t *>(elements), count, static_cast<bool *>(data));
  else
    std::memcpy(data, elements, count * sizeof(int32_t));
  return OwnedTensor(&storage.release()->managed);
}

GivenTensor::GivenTensor(const DLTensor &tensor, Element element, std::string what)
    : tensor(tensor), element(element), what(std::move(what)) {
  if (tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost)
    fail<UsageError>("{} must be in the host's memory, with the device kDLCPU", this->what);
  if (!withStoredType(tensor.dtype, [](auto) {}))
    fail<UsageError>("{} must hold integers, booleans, or floats of 32 or 64 bits", this->what);
  if (tensor.ndim < 0 || (tensor.ndim > 0 && !tensor.shape))
    fail<UsageError>("{} has no shape", this->what);
  strides.resize(tensor.ndim);
  int64_t count = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    strides[axis] = (tensor.strides ? tensor.strides[axis] : count) * (tensor.dtype.bits / 8);
    int64_t size = tensor.shape[axis];
    count *= std::clamp<int64_t>(size, 0, INT32_MAX);
    if (size < 0 || size > INT32_MAX || count > INT32_MAX)
      fail("{} has shape {}, and the limit for one tensor is 2^31 - 1 elements", this->what,
           formatShape({shape().begin(), shape().end()}));
  }
  if (count > 0 && !tensor.data)
    fail<UsageError>("{} has no data", this->what);
}

template <typename Stored>
int32_t GivenTensor::convert(Stored value) const {
  if (element == Element::Real)
    return std::bit_cast<int32_t>(static_cast<float>(value));
  if constexpr (std::is_floating_point_v<Stored>) {
    fail("{} holds floats, and needs {}", what, element == Element::Int ? "integers" : "booleans");
  } else {
    if (element == Element::Bool && value != 0 && value != 1)
      fail("{} holds {}, which is neither true nor false", what, value);
    if (!std::in_range<int32_t>(value))
      fail("{} holds {}, which does not fit in 32 bits", what, value);
    return static_cast<int32_t>(value); // NOLINT(bugprone-signed-char-misuse): it is a number
  }
}

template <typename Stored>
void GivenTensor::copyAs(const char *first, size_t axis, int32_t *&next) const {
  if (axis + 1 < strides.size()) {
    for (int64_t index = 0; index < tensor.shape[axis]; ++index)
      copyAs<Stored>(first + index * strides[axis], axis + 1, next);
    return;
  }
  bool isScalar = axis == strides.size();
  int64_t length = isScalar ? 1 : tensor.shape[axis], stride = isScalar ? 0 : strides[axis];
  if (std::is_same_v<Stored, float> && element == Element::Real && stride == sizeof(float)) {
    next = std::copy_n(reinterpret_cast<const int32_t *>(first), length, next);
    return;
  }
  for (int64_t index = 0; index < length; ++index) {
    Stored value;
    std::memcpy(&value, first + index * stride, sizeof(value));
    *next++ = convert(value);
  }
}

void GivenTensor::copyTo(void *elements, std::optional<int64_t> row) const {
  if (!tensor.data)
    return;
  const char *first = static_cast<const char *>(tensor.data) + tensor.byte_offset;
  auto *next = static_cast<int32_t *>(elements);
  withStoredType(tensor.dtype, [&]<typename Stored>(Stored) {
    copyAs<Stored>(row ? first + *row * strides.front() : first, row ? 1 : 0, next);
  });
}

Groups::Groups(const Function &function, std::span<const DLTensor> inputs, Batch &batch)
    : function(function) {
  std::vector<const Port *> ports;
  std::vector<std::string_view> names;
  for (const Port &port : function.inputs) {
    if (port.source == Port::Source::Caller) {
      ports.push_back(&port);
      names.push_back(port.name);
    }
  }
  size_t groups = ports.empty() ? 1 : inputs.size() / ports.size();
  if (groups == 0 || groups * ports.size() != inputs.size())
    fail<UsageError>("'{}' takes ({}) for each example, and {} tensors were given", function.name,
                     fmt::join(names, ", "), inputs.size());
  batch.clear();
  for (size_t group = 0; group < groups; ++group)
    addGroup(ports, inputs.subspan(group * ports.size(), ports.size()), batch);
}

void Groups::addGroup(std::span<const Port *const> ports, std::span<const DLTensor> tensors,
                      Batch &batch) {
  std::optional<int> &stack = stacks.emplace_back();
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port &port = *ports[index];
    std::string what = formatted("{}: input '{}'", batch.describe(batch.examples), port.name);
    GivenTensor given(tensors[index], port.type.element, what);
    size_t rank = port.type.dims.size();
    if (index == 0 && given.shape().size() == rank + 1)
      stack = given.shape().front();
    if (stack == 0)
      fail("{} is a stack of no examples", what);
    if (stack && (given.shape().size() != rank + 1 || given.shape().front() != stack))
      fail("{} is not a stack of {} examples, as '{}' is", what, *stack, ports.front()->name);
    if (!stack && given.shape().size() != rank)
      fail("{} has {} dimensions; expected {}", what, given.shape().size(), rank);
    std::vector<int32_t> shape(given.shape().end() - std::ssize(port.type.dims),
                               given.shape().end());
    for (int row = 0; row < stack.value_or(1); ++row)
      given.copyTo(batch.fields[port.name].add(shape).data(),
                   stack ? std::optional(row) : std::nullopt);
  }
  batch.examples += stack.value_or(1);
}

OwnedTensor Groups::collect(const Frame &frame, int output, int first,
                            std::optional<int> stack) const {
  const Port &port = function.outputs[output];
  std::vector<int64_t> shape;
  if (stack)
    shape.push_back(*stack);
  for (DimId dim : port.type.dims) {
    std::span sizes = std::span(frame.sizes[dim]).subspan(first, stack.value_or(1));
    if (std::ranges::min(sizes) != std::ranges::max(sizes))
      fail("output '{}' differs in shape between the examples of a stack; give them one by one",
           port.name);
    shape.push_back(sizes.front());
  }
  return makeTensor(port.type.element, std::move(shape),
                    outputOf(function, frame, output, first).data());
}

std::vector<OwnedTensor> Groups::collect(const Frame &frame) const {
  std::vector<OwnedTensor> outputs;
  for (int first = 0; std::optional<int> stack : stacks) {
    for (int output = 0; output < std::ssize(function.outputs); ++output)
      outputs.push_back(collect(frame, output, first, stack));
    first += stack.value_or(1);
  }
  return outputs;
}

} // namespace weft::runtime
