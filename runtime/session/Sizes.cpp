#include "runtime/session/Sizes.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <limits>

namespace weft::runtime {
namespace {

/// It grows by a good step, since all that was prepared must then be made again.
int32_t grownSize(int64_t present, int64_t needed) {
  constexpr int64_t kUnit = 64;
  if (present >= std::max<int64_t>(needed, 1))
    return static_cast<int32_t>(present);
  int64_t wanted = std::max({needed, present + present / 2, kUnit});
  return static_cast<int32_t>(std::min<int64_t>((wanted + kUnit - 1) / kUnit * kUnit, INT32_MAX));
}

class SizeFinder {
public:
  SizeFinder(const Manifest &manifest, const Function &function, const Batch &batch,
             const Memory &memory, Frame &frame)
      : manifest(manifest), function(function), batch(batch), memory(memory), frame(frame) {}

  void run() {
    frame.examples = std::max(batch.examples, 1);
    frame.sizes.resize(manifest.dims.size());
    for (size_t id = 0; id < manifest.dims.size(); ++id) {
      const Dim &dim = manifest.dims[id];
      frame.sizes[id].assign(frame.examples,
                             isFree(dim) ? Field::kUnknownSize : static_cast<int32_t>(dim.size));
    }
    for (int global : function.loads)
      takeMemoryRows(global);
    for (const Store &store : function.stores)
      takeMemoryRows(store.global);
    forEachInput(&SizeFinder::takeInputSizes);
    for (size_t id = 0; id < manifest.dims.size(); ++id) {
      for (int example = 0; example < frame.examples; ++example)
        frame.sizes[id][example] = finalSize(static_cast<DimId>(id), example);
      if (grows(manifest, manifest.dims[id]))
        std::ranges::fill(frame.sizes[id],
                          grownSize(manifest.dims[id].size, std::ranges::max(frame.sizes[id])));
    }
    for (DimId id = 0; id < std::ssize(manifest.dims); ++id)
      checkLimit(id);
    forEachInput(&SizeFinder::checkInputSizes);
    forEachInput(&SizeFinder::checkIndices);
  }

  void update(const Subset &subset, std::span<const int32_t> sizes) {
    std::ranges::copy(sizes, frame.sizes[subset.dim].begin());
    for (DimId id : subset.followers) {
      for (int example = 0; example < frame.examples; ++example)
        frame.sizes[id][example] = finalSize(id, example);
      checkLimit(id);
    }
  }

private:
  void forEachInput(void (SizeFinder::*visit)(const Port &, const Field &, int)) {
    for (const Port &port : function.inputs) {
      if (port.source != Port::Source::Caller)
        continue;
      auto field = batch.fields.find(port.name);
      if (field == batch.fields.end())
        fail("'{}' has the input '{}', which its data does not give", function.name, port.name);
      for (int example = 0; example < batch.examples; ++example)
        (this->*visit)(port, field->second, example);
    }
  }

  void takeMemoryRows(int global) {
    if (manifest.globals[global].role != Global::Role::Memory)
      return;
    auto held = memory.globals.find(global);
    DimId dim = manifest.globals[global].type.dims.front();
    for (int example = 0; example < frame.examples; ++example) {
      int32_t rows = held == memory.globals.end() ? 0 : held->second.rowsOf(example);
      int32_t &size = frame.sizes[dim][example];
      if (size != Field::kUnknownSize && size != rows)
        fail("the memories over '{}' must grow together, but '{}' has {} rows and another has {}",
             manifest.dims[dim].name, manifest.globals[global].name, rows, size);
      size = rows;
    }
  }

  void takeInputSizes(const Port &port, const Field &field, int example) {
    std::span<const int32_t> shape = field.shape(example);
    if (shape.size() != port.type.dims.size())
      fail("{}: input '{}' has {} dimensions; expected {}", batch.describe(example), port.name,
           shape.size(), port.type.dims.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      if (int32_t &size = frame.sizes[port.type.dims[axis]][example]; size == Field::kUnknownSize)
        size = shape[axis];
  }

  int32_t finalSize(DimId id, int example) const {
    const Dim &dim = manifest.dims[id];
    if (dim.kind == Dim::Kind::Examples)
      return frame.examples;
    if (dim.follows && memory.mode == Memory::Mode::Off)
      return 0;
    if (dim.formula.empty())
      return std::max(frame.sizes[id][example], 0);
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const LinearSize &bound : dim.formula) {
      int64_t size = bound.constant;
      for (auto [source, factor] : bound.factors)
        size += factor * frame.sizes[source][example];
      least = std::min(least, (size + bound.divisor - 1) / bound.divisor);
    }
    if (least > std::numeric_limits<int32_t>::max())
      fail("{}: dimension '{}' would have size {}, and the limit is 2^31 - 1",
           batch.describe(example), dim.name, least);
    return static_cast<int32_t>(std::max<int64_t>(least, 0));
  }

  void checkLimit(DimId id) const {
    const Dim &dim = manifest.dims[id];
    for (int example = 0; dim.limit && example < batch.examples; ++example)
      if (frame.sizes[id][example] > *dim.limit)
        fail<LengthError>("{}: '{}' has size {}, and this model's limit is {}",
                          batch.describe(example), dim.name, frame.sizes[id][example], *dim.limit);
  }

  /// Why `dim` has the size that `port` disagrees with.
  std::string explainSize(DimId dim, const Port &port) const {
    if (isFree(manifest.dims[dim]))
      for (const Port *other = function.inputs.data(); other != &port; ++other)
        if (std::ranges::count(other->type.dims, dim) > 0)
          return formatted("'{}' has", other->name);
    return "its size is";
  }

  void checkInputSizes(const Port &port, const Field &field, int example) {
    for (size_t axis = 0; axis < port.type.dims.size(); ++axis) {
      DimId dim = port.type.dims[axis];
      int32_t found = field.shape(example)[axis], expected = frame.sizes[dim][example];
      if (found != Field::kUnknownSize && found != expected)
        fail<ShapeError>("{}: input '{}' has {} along '{}', but {} {}", batch.describe(example),
                         port.name, found, manifest.dims[dim].name, explainSize(dim, port),
                         expected);
    }
  }

  void checkIndices(const Port &port, const Field &field, int example) {
    if (!port.range)
      return;
    int32_t size = frame.sizes[*port.range][example];
    for (int32_t index : field.elements(example))
      if (index < 0 || index >= size)
        fail<ShapeError>("{}: input '{}' holds {}, which is out of range: '{}' has size {}",
                         batch.describe(example), port.name, index, manifest.dims[*port.range].name,
                         size);
  }

  const Manifest &manifest;
  const Function &function;
  const Batch &batch;
  const Memory &memory;
  Frame &frame;
};

} // namespace

bool grows(const Manifest &manifest, const Dim &dim) {
  auto differs = [&](const auto &term) {
    return manifest.dims[term.first].kind == Dim::Kind::PerExample;
  };
  return dim.kind == Dim::Kind::Learned && !dim.formula.empty() &&
         std::ranges::any_of(dim.formula.front().factors, differs);
}

DimId rowsAfterCall(const Manifest &manifest, int memory) {
  auto next =
      std::ranges::find(manifest.dims, manifest.globals[memory].type.dims.front(), &Dim::follows);
  return static_cast<DimId>(next - manifest.dims.begin());
}

void findSizes(const Manifest &manifest, const Function &function, const Batch &batch,
               const Memory &memory, Frame &frame) {
  SizeFinder(manifest, function, batch, memory, frame).run();
}

void setSubsetSizes(const Manifest &manifest, const Subset &subset, std::span<const int32_t> sizes,
                    const Batch &batch, const Memory &memory, Frame &frame) {
  Function none;
  SizeFinder(manifest, none, batch, memory, frame).update(subset, sizes);
}

size_t checkedBytes(const std::string &name, const TensorType &type, const Frame &frame) {
  int64_t count = elementCount(type, frame);
  if (count > std::numeric_limits<int32_t>::max())
    fail("'{}' would have {} elements ({}), and the limit for one tensor is 2^31 - 1; lower {}",
         name, count, formatBytes(static_cast<double>(count) * sizeof(float)),
         type.batched ? "--batch or the sizes" : "the model's sizes");
  return count * type.elementBytes();
}

} // namespace weft::runtime
