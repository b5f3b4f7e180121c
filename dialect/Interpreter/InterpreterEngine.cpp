#include "dialect/Interpreter/InterpreterEngine.h"

#include "dialect/Interfaces/Example.h"
#include "dialect/Interpreter/Interpreter.h"
#include "dialect/Manifest/Manifest.h"
#include "runtime/support/Error.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft::interpreter {

/// Calls `visit` with each example's elements, and their place in `buffer`.
template <typename Stored>
static void forEachSlice(void *buffer, runtime::Starts starts, Tensor &tensor, auto visit) {
  auto *packed = static_cast<Stored *>(buffer);
  for (auto [example, slice] : llvm::enumerate(tensor.slices)) {
    visit(slice, starts.empty() ? packed : static_cast<Stored *>(buffer) + starts[example]);
    packed += slice.size();
  }
}

template <typename Stored>
static void read(void *buffer, runtime::Starts starts, Tensor &tensor) {
  forEachSlice<Stored>(buffer, starts, tensor, [](Elements &slice, const Stored *from) {
    std::copy_n(from, slice.size(), slice.begin());
  });
}

template <typename Stored>
static void write(Tensor &tensor, void *buffer, runtime::Starts starts) {
  forEachSlice<Stored>(buffer, starts, tensor, [](const Elements &slice, Stored *to) {
    llvm::transform(slice, to, [](double element) { return static_cast<Stored>(element); });
  });
}

static void readHalves(void *buffer, runtime::Starts starts, StoredType type, Tensor &tensor) {
  forEachSlice<uint16_t>(buffer, starts, tensor, [&](Elements &slice, const uint16_t *from) {
    for (double &element : slice)
      element = fromHalf(type, *from++);
  });
}

static void writeHalves(Tensor &tensor, StoredType type, void *buffer, runtime::Starts starts) {
  forEachSlice<uint16_t>(buffer, starts, tensor, [&](const Elements &slice, uint16_t *to) {
    for (double element : slice)
      *to++ = toHalf(type, static_cast<float>(element));
  });
}

static void readRows(const char *from, TensorType type, const Sizes &sizes, Tensor &tensor) {
  QuantizedRow row = type.getQuantizedRow();
  Dims along = type.getQuantizedDims();
  Example example(sizes, 0);
  View view = example.view(tensor, type);
  std::vector<float> elements(row.length);
  int64_t index = 0;
  example.forEach(unite(subtract(view.dims, along), along), view.strides, [&](Offsets at) {
    if (index % row.length == 0)
      row.decode(from + index / row.length * row.bytes(), elements.data());
    view[at.front()] = elements[index++ % row.length];
  });
}

static TensorRef readBuffer(void *buffer, TensorType type, const Sizes &sizes,
                            runtime::Starts starts = {}) {
  TensorRef tensor = sizes.fill(type, 0);
  if (type.isQuantized())
    readRows(static_cast<const char *>(buffer), type, sizes, *tensor);
  else if (type.isHalf())
    readHalves(buffer, starts, type.getStored(), *tensor);
  else if (type.getElementType().isF32())
    read<float>(buffer, starts, *tensor);
  else
    read<int32_t>(buffer, starts, *tensor);
  return tensor;
}

static void writeBuffer(Tensor &tensor, TensorType type, void *buffer,
                        runtime::Starts starts = {}) {
  if (type.isQuantized())
    throw runtime::UsageError("the interpreter cannot run IR in which quantised weights are "
                              "packed; start from --emit prepared");
  if (type.isHalf())
    writeHalves(tensor, type.getStored(), buffer, starts);
  else if (type.getElementType().isF32())
    write<float>(tensor, buffer, starts);
  else
    write<int32_t>(tensor, buffer, starts);
}

/// The session has a memory's old rows, and takes only those of `type`.
static void keepLastRows(Tensor &memory, TensorType type, const Sizes &sizes) {
  for (int example = 0; Elements &slice : memory.slices)
    slice.erase(slice.begin(), slice.end() - sizes.count(withoutBatch(type.getDims()), example++));
}

static Outcome interpretForUser(func::FuncOp function, const Call &call) {
  try {
    return interpret(function, call);
  } catch (const EvaluationError &error) {
    auto place = error.loc->findInstanceOf<FileLineColLoc>();
    if (!place)
      throw runtime::UserError(error.what());
    throw runtime::UserError(llvm::formatv("{0}:{1}:{2}: {3}", place.getFilename().getValue(),
                                           place.getLine(), place.getColumn(), error.what())
                                 .str());
  }
}

namespace {

class InterpreterEngine final : public runtime::Engine {
public:
  explicit InterpreterEngine(ModuleOp module)
      : symbols(module), functions(module.getOps<func::FuncOp>()) {
    for (auto [index, op] : llvm::enumerate(module.getOps<DimOp>()))
      dimIndices[op.getDim().getName()] = index;
  }

  /// The interpreter runs on the calling thread.
  void setThreads(int /*threads*/) override {}

  void run(int index, const runtime::Frame &frame) override {
    std::optional<DecodeLoop> loop = DecodeLoop::of(functions[index]);
    auto feeds = llvm::map_to_vector(
        loop ? ArrayRef(loop->feeds) : ArrayRef<DecodeLoop::Feed>(),
        [](DecodeLoop::Feed feed) { return runtime::Feed{feed.result, feed.argument}; });
    do
      runOnce(functions[index], frame);
    while (loop && frame.owner->nextStep(loop->until, feeds));
  }

  double countFlops(int index, const runtime::Frame &frame) override {
    Sizes sizes = sizesOf(frame);
    double flops = 0;
    functions[index].walk([&](ContractOp contract) {
      Dims dims;
      for (Value factor : contract.getFactors())
        dims = unite(dims, withoutBatch(dimsOf(factor)));
      // Each term takes one addition, and a multiplication for every factor but the first.
      for (int example : llvm::seq(runsOf(contract, sizes)))
        flops += static_cast<double>(sizes.count(dims, example) * contract->getNumOperands());
    });
    return flops;
  }

private:
  void runOnce(func::FuncOp function, const runtime::Frame &frame) const {
    Outcome outcome = interpretForUser(function, readCall(function, frame));
    for (auto [result, type, buffer] :
         llvm::zip_equal(outcome.results, function.getResultTypes(), frame.outputs))
      writeBuffer(*result, cast<TensorType>(type), buffer);
    for (auto [store, buffer, starts] :
         llvm::zip_equal(storesOf(function), frame.stores, frame.storeStarts)) {
      Tensor &stored = *outcome.stores[store.getGlobal()];
      TensorType type = typeOf(store.getValue());
      if (type.isBatched())
        keepLastRows(stored, type, sizesOf(frame));
      writeBuffer(stored, type, buffer, starts);
    }
  }

  Sizes sizesOf(const runtime::Frame &frame) const {
    return {frame.examples,
            [this, &frame](DimAttr dim, int example) -> int64_t {
              return frame.sizes[dimIndices.at(dim.getBaseName())][example];
            },
            [this, &frame](DimAttr dim, ArrayRef<int32_t> sizes) {
              frame.owner->setSizes(static_cast<runtime::DimId>(dimIndices.at(dim.getBaseName())),
                                    sizes);
            }};
  }

  Call readCall(func::FuncOp function, const runtime::Frame &frame) const {
    Call call;
    call.sizes = sizesOf(frame);
    for (auto [argument, buffer] : llvm::zip_equal(function.getArguments(), frame.inputs))
      call.inputs.push_back(readBuffer(buffer, typeOf(argument), call.sizes));
    for (auto [name, buffer, starts] :
         llvm::zip_equal(loadedGlobals(function), frame.loads, frame.loadStarts))
      call.globals[name] =
          readBuffer(buffer, symbols.lookup<GlobalOp>(name).getType(), call.sizes, starts);
    return call;
  }

  SymbolTable symbols;
  SmallVector<func::FuncOp> functions;
  llvm::StringMap<size_t> dimIndices;
};

} // namespace
} // namespace weft::interpreter

std::unique_ptr<weft::runtime::Engine> weft::makeInterpreterEngine(ModuleOp module) {
  return std::make_unique<interpreter::InterpreterEngine>(module);
}
