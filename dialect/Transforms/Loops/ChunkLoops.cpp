#include "dialect/Transforms/Loops/ChunkLoops.h"

#include "dialect/IR/Attributes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/SourceNames.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/Loops/AllSteps.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_CHUNKLOOPS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The pairs within a chunk then cost about as much as its state does, at a head's usual depth.
constexpr int64_t kUsualChunk = 64;
/// Below this many elements on a side, a step's outer product is no work for a matmul.
constexpr int64_t kSmallestChunkedSide = 8;

/// The two tensors that `value` is made of by one `Op`, if it is.
template <typename Op>
std::optional<std::pair<Value, Value>> operandsOf(Value value) {
  auto map = value.getDefiningOp<MapOp>();
  auto op = map ? yieldedBy(map).getDefiningOp<Op>() : nullptr;
  if (!op || map.getInputs().size() != 2 || map.getBody()->getOperations().size() != 2 ||
      op.getLhs() == op.getRhs())
    return std::nullopt;
  return std::pair(map.getInputs()[0], map.getInputs()[1]);
}

/// Without a broadcast or a transpose, which the frontend adds to keep a carry's layout.
Value withoutBroadcast(Value value) {
  auto map = value.getDefiningOp<MapOp>();
  return map && isBroadcast(map) ? withoutBroadcast(map.getInputs()[0]) : value;
}

/// `after = decay * before + product of updates`.
struct Recurrence {
  Value before, after;
  /// A tensor, or else a number.
  Value decay;
  TypedAttr fixedDecay;
  SmallVector<Value> updates;
  SmallVector<ContractOp> readers;

  bool decays() const { return decay || fixedDecay; }
  Value stateIn(ContractOp reader) const {
    return llvm::is_contained(reader.getFactors(), after) ? after : before;
  }
};

class Matcher {
public:
  explicit Matcher(LoopOp loop) : steps(loop) {
    EndLoopOp end = loop.getEnd();
    for (auto [carry, next] : llvm::zip_equal(loop.getCarries(), end.getNexts()))
      if (fault.empty())
        match(carry, withoutBroadcast(next));
    for (const Recurrence &recurrence : recurrences)
      for (ContractOp reader : recurrence.readers)
        readers.give(reader, nullptr);
    if (fault.empty() &&
        !llvm::all_of(end.getStacked(), [&](Value value) { return readers.knows(value); }))
      fault = "what it collects reads a carry other than through a 'dot'";
  }

  AllSteps steps;
  std::vector<Recurrence> recurrences;
  std::string fault;

private:
  bool takeDecay(Value term, Recurrence &recurrence) {
    Value before = recurrence.before;
    if (auto pair = operandsOf<arith::MulFOp>(term);
        pair && pair->first != pair->second && (pair->first == before || pair->second == before))
      return steps.knows(recurrence.decay = pair->first == before ? pair->second : pair->first);
    auto map = term.getDefiningOp<MapOp>();
    auto product = map ? yieldedBy(map).getDefiningOp<arith::MulFOp>() : nullptr;
    if (!product || !llvm::equal(map.getInputs(), ValueRange(before)) ||
        map.getBody()->getOperations().size() != 3)
      return term == before;
    for (Value side : product->getOperands())
      if (auto constant = side.getDefiningOp<arith::ConstantOp>())
        recurrence.fixedDecay = constant.getValue();
    return recurrence.decays();
  }

  void addUpdates(Value update, Recurrence &recurrence) const {
    if (auto pair = operandsOf<arith::MulFOp>(update); pair && steps.isInside(update)) {
      addUpdates(pair->first, recurrence);
      addUpdates(pair->second, recurrence);
    } else {
      recurrence.updates.push_back(update);
    }
  }

  void match(Value carry, Value next) {
    Recurrence recurrence{.before = carry, .after = next, .decay = {}, .fixedDecay = {}};
    auto terms = operandsOf<arith::AddFOp>(next);
    if (terms && steps.knows(terms->first))
      std::swap(terms->first, terms->second);
    if (!terms || !steps.knows(terms->second) || !takeDecay(terms->first, recurrence) ||
        !weft::includes(dimsOf(terms->second), dimsOf(carry))) {
      fault = "a carry is not of the form 'decay * carry + update'";
      return;
    }
    addUpdates(terms->second, recurrence);
    for (Value state : {carry, next})
      for (auto reader : llvm::map_range(state.getUsers(), llvm::DynCastTo<ContractOp>)) {
        auto isKnown = [&](Value factor) { return steps.knows(factor); };
        if (!reader ||
            llvm::count_if(reader.getFactors(), isKnown) + 1 != std::ssize(reader.getFactors()))
          continue;
        if (recurrence.decay && !intersect(dimsOf(recurrence.decay), reducedDims(reader)).empty())
          fault = "a decay runs over a dimension that is summed, so a chunk would be no matmul";
        recurrence.readers.push_back(reader);
      }
    recurrences.push_back(std::move(recurrence));
  }

  AllSteps readers{steps.loop};
};

bool hasOuterProduct(const Recurrence &recurrence) {
  ArrayRef<DimAttr> state = dimsOf(recurrence.before);
  auto lacksMuch = [&](Value part) {
    return llvm::any_of(subtract(state, dimsOf(part)), [](DimAttr dim) {
      return !dim.isStatic() || dim.getSize() >= kSmallestChunkedSide;
    });
  };
  return recurrence.updates.size() > 1 && llvm::all_of(recurrence.updates, lacksMuch) &&
         (!recurrence.decay || dimsOf(recurrence.decay).size() + 2 <= state.size());
}

/// In a chunk, `reader` counts the steps that read, and `writer` those that update.
class Chunker {
public:
  Chunker(LoopOp loop, int64_t length)
      : loop(loop), end(loop.getEnd()), matched(loop), steps(matched.steps), t(end),
        length(length) {
    declareDims();
    positions = t.map({chunk, reader}, {t.iota(chunk), t.iota(reader), t.size(loop.getDim())},
                      [&](ScalarBuilder s, ValueRange x) {
                        return inOrder(s, s.add(s.mul(x[0], s.integer(length)), x[1]), x[2]);
                      });
  }

  void run() {
    for (auto [recurrence, init, last] :
         llvm::zip_equal(matched.recurrences, loop.getInits(), end.getFinals()))
      last.replaceAllUsesWith(rewrite(recurrence, init));
    for (auto [value, stack] : llvm::zip_equal(end.getStacked(), end.getStacks())) {
      Value all = t.broadcast(steps.of(value), Stacked{value, steps.step}.typeOfStack().getDims());
      stack.replaceAllUsesWith(t.create<RenameOp>(stack.getType(), all));
    }
  }

private:
  void declareDims() {
    auto module = loop->getParentOfType<ModuleOp>();
    DimAttr whole = loop.getDim();
    auto named = [&](StringRef word, int64_t size) {
      std::string name = llvm::formatv("{0}.{1}.{2}", word, whole.getBaseName(), length);
      return DimAttr::get(loop.getContext(), name, size);
    };
    reader = named("step", length);
    writer = withCopy(reader, 1);
    declareOnce(module, loop.getLoc(), reader);
    chunk = named("chunk", whole.isStatic() ? llvm::divideCeilSigned(whole.getSize(), length)
                                            : whole.getSize());
    if (whole.isStatic())
      declareOnce(module, loop.getLoc(), chunk);
    else
      declareOnce(module, loop.getLoc(), chunk,
                  getAffineDimExpr(0, loop.getContext()).ceilDiv(length), withCopy(whole, 0));
  }

  /// Turns a position into the number of its step, and back.
  Value inOrder(ScalarBuilder s, Value position, Value size) {
    return loop.getReverse() ? s.sub(s.sub(size, s.integer(1)), position) : position;
  }

  Value asWritten(Value value) {
    if (!typeOf(value).has(reader))
      return value;
    return t.create<RenameOp>(typeOf(value).withDims(replaceDim(dimsOf(value), reader, writer)),
                              value);
  }

  /// A value of each step, and 0 past the last.
  Value inChunks(Value value) {
    Value all = t.broadcast(steps.of(value), Stacked{value, steps.step}.typeOfStack().getDims());
    return t.gather(all, steps.step, positions, /*orZero=*/true);
  }

  /// `value` some steps earlier in the chunk, and 1 before its first.
  Value earlier(Value value, int64_t distance) {
    Value from = t.map(t.iota(reader), [&](ScalarBuilder s, ValueRange x) {
      return s.sub(x[0], s.integer(distance));
    });
    return t.map(dimsOf(value), {t.gather(value, reader, from, /*orZero=*/true), from},
                 [](ScalarBuilder s, ValueRange x) {
                   return s.select(s.less(x[1], s.integer(0)), s.real(1), x[0]);
                 });
  }

  Value times(Value a, Value b) {
    return b ? t.map(dimsOf(a), {a, b},
                     [](ScalarBuilder s, ValueRange x) { return s.mul(x[0], x[1]); })
             : a;
  }

  Value runningProduct(Value value) {
    for (int64_t distance = 1; distance < length; distance *= 2)
      value = times(value, earlier(value, distance));
    return value;
  }

  Value atLastStep(Value value) {
    Value last = t.constant(t.getBuilder().getI32IntegerAttr(static_cast<int>(length - 1)), {});
    return value ? t.gather(value, reader, last, /*orZero=*/false) : value;
  }

  /// What is left, after each step, of the chunk's first state and of each earlier update.
  std::pair<Value, Value> multiplyDecays(const Recurrence &recurrence) {
    if (!recurrence.decays())
      return {};
    Value own =
        inChunks(recurrence.decay ? recurrence.decay : t.constant(recurrence.fixedDecay, {}));
    Dims dims = unite(subtract(dimsOf(own), reader), reader);
    own = t.map(dims, {own, positions, t.size(loop.getDim())}, [](ScalarBuilder s, ValueRange x) {
      return s.select(s.both(s.atMost(s.integer(0), x[1]), s.less(x[1], x[2])), x[0], s.real(1));
    });
    Value pairs = t.map(unite(dims, writer), {own, t.iota(reader), t.iota(writer)},
                        [](ScalarBuilder s, ValueRange x) {
                          return s.select(s.less(x[2], x[1]), x[0], s.real(1));
                        });
    return {runningProduct(own), runningProduct(pairs)};
  }

  /// Returns the last state.
  Value rewrite(const Recurrence &recurrence, Value init) {
    auto [ofState, ofUpdates] = multiplyDecays(recurrence);
    auto updates = llvm::map_to_vector(recurrence.updates,
                                       [&](Value update) { return asWritten(inChunks(update)); });
    SmallVector<Value> decayed(updates);
    if (ofUpdates)
      decayed.push_back(atLastStep(ofUpdates));
    Value added = t.contract(decayed, unite(chunk, dimsOf(init))), left = atLastStep(ofState);

    LoopOp chunks = buildLoop(t.getBuilder(), loop.getLoc(), t.iota(chunk), init, false);
    auto own = [&](Value all) {
      return all ? t.gather(all, chunk, chunks.getPosition(), /*orZero=*/false) : all;
    };
    Value state = chunks.getCarries()[0];
    Value next = t.add(dimsOf(init), {times(state, own(left)), own(added)});
    EndLoopOp states = buildEndLoop(t.getBuilder(), chunks, next, {{state, chunk}});

    for (ContractOp op : recurrence.readers) {
      bool readsBefore = recurrence.stateIn(op) == recurrence.before;
      auto whenRead = [&](Value decay) { return decay && readsBefore ? earlier(decay, 1) : decay; };
      SmallVector<Value> queries;
      for (Value factor : op.getFactors())
        if (factor != recurrence.stateIn(op))
          queries.push_back(inChunks(factor));
      Dims dims = unite({chunk, reader}, dimsOf(op));
      Value within = readWithinChunk(op, queries, updates, whenRead(ofUpdates), readsBefore);
      queries.push_back(states.getStacks()[0]);
      Value carried = times(t.contract(queries, dims), whenRead(ofState));
      steps.give(op, outOfChunks(t.add(dims, {carried, within})));
    }
    return states.getFinals()[0];
  }

  Value readWithinChunk(ContractOp op, SmallVector<Value> keyed, ArrayRef<Value> updates,
                        Value decays, bool readsBefore) {
    Dims summed = reducedDims(op), pair{reader, writer};
    SmallVector<Value> values;
    for (Value update : updates)
      (intersect(dimsOf(update), summed).empty() ? values : keyed).push_back(update);
    Dims dims = subtract(alignedDims(keyed), unite(summed, pair));
    dims =
        unite(defaultLayout(unite(dims, decays ? subtract(dimsOf(decays), pair) : Dims())), pair);
    values.push_back(
        t.map(dims, {times(t.contract(keyed, dims), decays), t.iota(reader), t.iota(writer)},
              [&](ScalarBuilder s, ValueRange x) {
                return s.onlyIf(readsBefore ? s.less(x[2], x[1]) : s.atMost(x[2], x[1]), x[0]);
              }));
    return t.contract(values, unite({chunk, reader}, dimsOf(op)));
  }

  Value outOfChunks(Value value) {
    Value step = t.map({t.iota(steps.step), t.size(loop.getDim())},
                       [&](ScalarBuilder s, ValueRange x) { return inOrder(s, x[0], x[1]); });
    auto part = [&](bool isChunk) {
      return t.map(step, [&](ScalarBuilder s, ValueRange x) {
        Value quotient = s.create<arith::FloorDivSIOp>(x[0], s.integer(length));
        return isChunk ? quotient : s.sub(x[0], s.mul(quotient, s.integer(length)));
      });
    };
    return t.create<GatherOp>(
        typeOf(value).withDims(unite(steps.step, dimsOf(value).drop_front(2))), value,
        toArray(loop.getContext(), {chunk, reader}), ValueRange{part(true), part(false)}, false);
  }

  LoopOp loop;
  EndLoopOp end;
  Matcher matched;
  AllSteps &steps;
  TensorBuilder t;
  int64_t length;
  DimAttr chunk, reader, writer;
  Value positions;
};

struct ChunkLoops : impl::ChunkLoopsBase<ChunkLoops> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      auto loops = llvm::to_vector(function.getOps<LoopOp>());
      for (LoopOp loop : loops)
        if (int64_t length = chunkOf(loop); length > 1)
          Chunker(loop, length).run();
      if (!loops.empty())
        eraseDeadTensors(function.getBody());
    }
  }
};

} // namespace

std::string whyNotChunk(LoopOp loop) { return Matcher(loop).fault; }

int64_t chunkOf(LoopOp loop) {
  Matcher matched(loop);
  if (!matched.fault.empty())
    return 1;
  if (auto given = loop->getAttrOfType<IntegerAttr>(kChunkAttr))
    return given.getInt();
  DimAttr dim = loop.getDim();
  bool pays = llvm::any_of(matched.recurrences, hasOuterProduct) &&
              (!dim.isStatic() || dim.getSize() >= kUsualChunk) &&
              !isDecodeStep(loop->getParentOfType<func::FuncOp>());
  return pays ? kUsualChunk : 1;
}

} // namespace weft
