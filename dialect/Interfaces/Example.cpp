#include "dialect/Interfaces/Example.h"

using namespace mlir;

namespace weft::interpreter {
namespace {

struct Loop {
  int64_t extent = 0;
  SmallVector<int64_t> steps;
};

} // namespace

View View::without(ArrayRef<DimAttr> fixed) const {
  View rest{data, subtract(dims, fixed), strides};
  for (DimAttr dim : fixed)
    rest.strides.erase(dim);
  return rest;
}

View View::at(DimAttr dim, int64_t position) const {
  View rest = without(dim);
  rest.data += position * strides.lookup(dim);
  return rest;
}

View Example::view(Elements &elements, ArrayRef<DimAttr> dims) const {
  View view{elements.data(), Dims(withoutBatch(dims)), Strides()};
  int64_t stride = 1;
  for (DimAttr dim : llvm::reverse(view.dims)) {
    view.strides[dim] = stride;
    stride *= size(dim);
  }
  assert(stride == std::ssize(elements) && "a tensor's elements must fill its dimensions");
  return view;
}

static void advance(MutableArrayRef<int64_t> offsets, const Loop &loop, int64_t distance) {
  for (size_t index = 0; index < offsets.size(); ++index)
    offsets[index] += distance * loop.steps[index];
}

static void runLoops(ArrayRef<Loop> loops, MutableArrayRef<int64_t> offsets,
                     function_ref<void(Offsets)> body) {
  if (loops.empty()) {
    body(offsets);
    return;
  }
  const Loop &loop = loops.front();
  for (int64_t position = 0; position < loop.extent; ++position) {
    runLoops(loops.drop_front(), offsets, body);
    advance(offsets, loop, 1);
  }
  advance(offsets, loop, -loop.extent);
}

void Example::forEach(ArrayRef<DimAttr> dims, ArrayRef<Strides> strides,
                      function_ref<void(Offsets)> body) const {
  SmallVector<Loop, 4> loops;
  for (DimAttr dim : dims)
    loops.push_back({size(dim), llvm::map_to_vector(
                                    strides, [&](const Strides &own) { return own.lookup(dim); })});
  SmallVector<int64_t> offsets(strides.size(), 0);
  runLoops(loops, offsets, body);
}

} // namespace weft::interpreter
