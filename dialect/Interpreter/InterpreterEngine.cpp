#include "dialect/Interpreter/InterpreterEngine.h"

#include "dialect/Interfaces/Example.h"
#include "dialect/Interpreter/Interpreter.h"
#include "dialect/Manifest/Manifest.h"
#include "runtime/support/Error.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft::interpreter {

template <typename Stored>
static void read(const Stored *from, Tensor &tensor) {
  for (Elements &slice : tensor.slices) {
    std::copy_n(from, slice.size(), slice.begin());
    from += slice.size();
  }
}

template <typename Stored>
static void write(const Tensor &tensor, Stored *to) {
  for (const Elements &slice : tensor.slices)
    to = llvm::transform(slice, to, [](double element) { return static_cast<Stored>(element); });
}

static void readHalves(const uint16_t *from, StoredType type, Tensor &tensor) {
  for (Elements &slice : tensor.slices)
    for (double &element : slice)
      element = fromHalf(type, *from++);
}

static void writeHalves(const Tensor &tensor, StoredType type, uint16_t *to) {
  for (const Elements &slice : tensor.slices)
    for (double element : slice)
      *to++ = toHalf(type, static_cast<float>(element));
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

static TensorRef readBuffer(const void *buffer, TensorType type, const Sizes &sizes) {
  TensorRef tensor = sizes.fill(type, 0);
  if (type.isQuantized())
    readRows(static_cast<const char *>(buffer), type, sizes, *tensor);
  else if (type.isHalf())
    readHalves(static_cast<const uint16_t *>(buffer), type.getStored(), *tensor);
  else if (type.getElementType().isF32())
    read(static_cast<const float *>(buffer), *tensor);
  else
    read(static_cast<const int32_t *>(buffer), *tensor);
  return tensor;
}

static void writeBuffer(const Tensor &tensor, TensorType type, void *buffer) {
  if (type.isQuantized())
    throw runtime::UsageError("the interpreter cannot run IR in which quantised weights are "
                              "packed; start from --emit prepared");
  if (type.isHalf())
    writeHalves(tensor, type.getStored(), static_cast<uint16_t *>(buffer));
  else if (type.getElementType().isF32())
    write(tensor, static_cast<float *>(buffer));
  else
    write(tensor, static_cast<int32_t *>(buffer));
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
    for (auto [store, buffer] : llvm::zip_equal(storesOf(function), frame.stores))
      writeBuffer(*outcome.stores[store.getGlobal()], typeOf(store.getValue()), buffer);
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
    for (auto [name, buffer] : llvm::zip_equal(loadedGlobals(function), frame.loads))
      call.globals[name] = readBuffer(buffer, symbols.lookup<GlobalOp>(name).getType(), call.sizes);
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
