#include "lowering/Gpu/StreamEmitter.h"

#include "lowering/Gpu/Ptx.h"
#include "lowering/Gpu/StreamValues.h"
#include "lowering/Halide/Combiner.h"
#include "lowering/Schedule/Legality.h"

namespace weft::gpu {

namespace {

using mlir::Operation;
using mlir::Value;
using Phase = Stream::Phase;

struct Range {
  Expr first, end;
};

/// Each tensor is computed when it is first needed, unless a loop has that done ahead of it.
class StreamEmitter {
public:
  StreamEmitter(Block &block, Tile &tile, BlockMemory &memory, const StreamLayout &layout,
                mlir::Block &body, llvm::ArrayRef<View> operands, Team owners)
      : block(block), code(block.code), tile(tile), memory(memory), layout(layout),
        stream(layout.stream), values(block, tile, memory, layout), body(body), operands(operands),
        owners(std::move(owners)) {}

  void run() {
    llvm::SmallVector<Operation *> ends;
    for (Operation &op : body.without_terminator()) {
      Value value = op.getResults().back();
      if (llvm::isa<RunningMaxOp>(op))
        totals[&op] = values.makeHome(value, -std::numeric_limits<float>::infinity());
      else if (isSum(&op))
        totals[&op] = startTotal(&op);
      if (isSum(&op) || (isWrittenInStep(value) && llvm::is_contained(results(), value)))
        ends.push_back(&op);
    }
    const Span &span = tile[stream.dim];
    loopOver(stream.dim, {span.origin, span.origin + span.extent}, ends, [&] { emitStep(ends); });
    for (auto &[op, total] : totals)
      finishTotal(op, total);
    for (Value result : llvm::SetVector<Value>(llvm::from_range, results()))
      if (!isWrittenInStep(result))
        writeResult(result);
  }

private:
  mlir::OperandRange results() const { return body.getTerminator()->getOperands(); }

  bool isSum(Operation *op) const {
    return stream.phaseOf(op->getResult(0)) == Phase::Total && !llvm::isa<RescaleOp>(op);
  }

  bool isWrittenInStep(Value value) const {
    return stream.phaseOf(value) == Phase::Step && value.getDefiningOp() &&
           !value.getDefiningOp<RunningMaxOp>();
  }

  static RescaleOp rescaleOf(Operation *sum) {
    return sum->hasOneUse() ? llvm::dyn_cast<RescaleOp>(*sum->user_begin()) : nullptr;
  }

  void emitStep(llvm::ArrayRef<Operation *> ends) {
    auto emitEnds = [&](llvm::ArrayRef<Operation *> ops) {
      for (Operation *op : ops)
        isSum(op) ? addToTotal(op) : writeResult(op->getResult(0));
    };
    auto within = [&](DimAttr band) {
      return llvm::filter_to_vector(ends, [&](Operation *op) {
        return (stream.isPick(op) ? nullptr : stream.bandOf(op)) == band;
      });
    };
    emitEnds(within(nullptr));
    for (DimAttr band : stream.bands)
      if (auto ops = within(band); !ops.empty())
        loopOver(band, rangeOfAll(band), ops, [&] { emitEnds(ops); });
  }

  // Loops.

  bool variesAlong(Value value, DimAttr dim) const {
    return dim == stream.dim ? stream.phaseOf(value) != Phase::Before : typeOf(value).has(dim);
  }

  /// Computes what `op` needs that is the same throughout a loop over `dim`, and lists the inputs
  /// that the loop can copy ahead.
  void hoist(Operation *op, DimAttr dim, llvm::DenseSet<Operation *> &seen,
             std::vector<Operand> &ahead) {
    if (!seen.insert(op).second)
      return;
    std::optional<Matmul> matmul = layout.matmulOf(op);
    for (Value value : op->getOperands()) {
      if (!variesAlong(value, dim) && matmul) {
        factorOf(*matmul, value);
      } else if (!variesAlong(value, dim)) {
        prepare(value, {});
      } else if (Operation *producer = value.getDefiningOp()) {
        hoist(producer, dim, seen, ahead);
      } else if (matmul && (dim != stream.dim || intersect(dimsOf(value), stream.bands).empty())) {
        Operand operand = operandOf(*matmul, value);
        if (canCopy(operand) && !llvm::is_contained(ahead, operand))
          ahead.push_back(operand);
      }
    }
  }

  /// Calls `step` for each block of a range. `ends` are the ops that it computes.
  void loopOver(DimAttr dim, const Range &range, llvm::ArrayRef<Operation *> ends,
                llvm::function_ref<void()> step) {
    std::vector<Operand> ahead;
    llvm::DenseSet<Operation *> seen;
    for (Operation *op : ends)
      hoist(op, dim, seen, ahead);
    auto size = static_cast<int>(layout.capacityOf(dim));
    Expr first = code.let(range.first);
    Expr length = code.let(Halide::Internal::simplify(Halide::max(range.end - first, 0)));
    Expr steps = code.let(quotientUp(length, size));
    auto narrow = [&](const Expr &index) {
      Span &span = tile.spans[dim];
      std::optional<int> fixed = fixedValue(length);
      span.origin = code.let(first + times(index, size));
      span.extent = fixed && *fixed % size == 0
                        ? Expr(size)
                        : code.let(Halide::min(size, length - times(index, size)));
      span.capacity = size;
      if (block.target.backend == Backend::Cuda)
        block.all.index = code.let(ptx::threadIndex(block.all.size));
    };
    auto runStep = [&](const Expr &index) {
      narrow(index);
      step();
    };
    values.scoped([&] {
      if (ahead.empty() || Halide::Internal::is_const_one(steps))
        code.loop(steps, [&](const Expr &index) {
          code.barrier();
          runStep(index);
        });
      else
        loopInStages(steps, ahead, narrow, runStep);
      code.barrier();
    });
  }

  /// Each round starts the copies for one step, and runs the step whose copies are the oldest.
  void loopInStages(const Expr &steps, llvm::ArrayRef<Operand> ahead,
                    llvm::function_ref<void(const Expr &)> narrow,
                    llvm::function_ref<void(const Expr &)> runStep) {
    auto offsets = llvm::map_to_vector(ahead, [&](const Operand &operand) {
      return memory.reserveInStage(values.shapeOf(operand).words());
    });
    auto forMatrices = [&](const Expr &step, auto use) {
      Expr start = code.let(BlockMemory::startOfStage(remainder(step, BlockMemory::stages())));
      for (auto [operand, offset] : llvm::zip_equal(ahead, offsets)) {
        Staged matrix = values.shapeOf(operand);
        matrix.start = start + offset;
        use(operand, matrix);
      }
    };
    Expr lead = BlockMemory::stages() - 1;
    code.loop(steps + lead, [&](const Expr &round) {
      code.barrier();
      code.when(round < steps, [&] {
        values.scoped([&] {
          narrow(round);
          forMatrices(round, [&](const Operand &operand, const Staged &matrix) {
            values.startCopies(operand, inputOf(operand), matrix);
          });
        });
      });
      ptx::commitCopies(code);
      code.when(round >= lead, [&] {
        ptx::awaitCopies(code, lead);
        code.barrier();
        Expr step = code.let(round - lead);
        forMatrices(step, [&](const Operand &operand, const Staged &matrix) {
          values.addStaged(operand, matrix);
        });
        runStep(step);
      });
    });
  }

  // The range of a band that a step needs.

  Range rangeOf(Value index, DimAttr band) {
    const Span &span = tile[band];
    if (band.isStatic() && band.getSize() <= layout.capacityOf(band))
      return {0, span.size};
    if (auto known = ranges.find(index); known != ranges.end())
      return known->second;
    Range range;
    std::tie(range.first, range.end) =
        isAffine(index) ? block.elements.reach(index) : searchRange(index, span.size);
    return ranges[index] = {code.let(Halide::max(range.first, 0)),
                            code.let(Halide::min(range.end, span.size))};
  }

  std::pair<Expr, Expr> searchRange(Value index, const Expr &size) {
    prepare(index, layout.frameOf(index));
    // The least index, and the least of their negatives.
    std::string least = code.registers(Halide::Int(32), 2);
    auto leastOf = [&](int sign) { return load(Halide::Int(32), least, sign); };
    for (int sign : {0, 1})
      code.run(store(least, sign, size));
    values.forSites(index, [&](llvm::MutableArrayRef<Site> sites) {
      for (Site &site : sites) {
        Expr held =
            code.let(Halide::max(Halide::min(block.elements.at(index, site.position), size), 0));
        for (int sign : {0, 1})
          code.run(store(least, sign, Halide::min(leastOf(sign), sign == 0 ? held : -held)));
      }
    });
    std::array ends = {code.let(leastOf(0)), code.let(leastOf(1))};
    bool hasWarps = block.target.backend == Backend::Cuda;
    combineAcross(block, ends, block.all.size - (hasWarps ? kWarpThreads : 1),
                  [](const Expr &a, const Expr &b) { return Halide::min(a, b); });
    if (hasWarps)
      for (Expr &end : ends)
        end = code.let(ptx::leastInWarp(end));
    return {ends[0], 1 - ends[1]};
  }

  /// A gradient is 0 wherever no gather has read.
  Range rangeOfAll(DimAttr band) {
    std::optional<Range> all;
    for (GatherOp gather : body.getOps<GatherOp>())
      for (auto [dim, index] : llvm::zip_equal(toDims(gather.getDims()), gather.getIndices())) {
        if (dim != band)
          continue;
        Range own = stream.bandOf(gather) && !stream.isPick(gather) ? Range{0, tile[band].size}
                                                                    : rangeOf(index, band);
        all = all ? Range{Halide::min(all->first, own.first), Halide::max(all->end, own.end)} : own;
      }
    return all.value_or(Range{0, tile[band].size});
  }

  // Making tensors readable.

  /// After this, `value` can be computed at the sites of `frame`, or with none at any position.
  void prepare(Value value, const Dims &frame) {
    if (!layout.isStored(value)) {
      if (Operation *op = value.getDefiningOp())
        prepareOperands(op, frame);
      return;
    }
    compute(value);
    Dims own = layout.frameOf(value);
    if (frame.empty() || (own != frame && own != Dims{frame.front()}))
      values.share(value);
  }

  void prepareOperands(Operation *op, const Dims &frame) {
    for (mlir::OpOperand &use : op->getOpOperands()) {
      bool moves = llvm::isa<GatherOp, RenameOp>(op) && use.getOperandNumber() == 0;
      prepare(use.get(), moves ? Dims() : frame);
    }
  }

  void compute(Value value) {
    Operation *op = value.getDefiningOp();
    if (values.find(value))
      return;
    if (auto running = llvm::dyn_cast<RunningMaxOp>(op)) {
      advance(running);
      return;
    }
    bool isElementwise = llvm::isa<MapOp, GatherOp>(op) && !stream.isPick(op);
    if (isElementwise)
      prepareOperands(op, layout.frameOf(value));
    Expr start;
    if (layout.reducesRows(op))
      start = halide::Combiner(op).identity();
    else if (layout.matmulOf(op) || stream.isPick(op) || llvm::isa<ScatterAddOp>(op))
      start = zeroOf(value);
    Home home = values.makeHome(value, start);
    if (isElementwise)
      values.write(value, home,
                   [&](Position &at, const Expr &) { return block.elements.at(value, at); });
    else if (stream.isPick(op))
      pick(llvm::cast<GatherOp>(op), home);
    else
      emitLoops(op, home);
    if (layout.reducesRows(op))
      joinRows(op, home);
    values.add(value, home);
  }

  static Expr zeroOf(Value value) {
    return Halide::Internal::make_zero(halide::storedType(typeOf(value).getElementType()));
  }

  // Ops.

  void pick(GatherOp gather, const Home &home) {
    Value source = gather.getSource(), index = gather.getIndices().front();
    DimAttr band = stream.bandOf(gather);
    prepare(index, layout.frameOf(gather));
    loopOver(band, rangeOf(index, band), source.getDefiningOp(), [&] {
      prepare(source, {});
      values.write(gather, home, [&](Position &position, const Expr &old) {
        auto [moved, isHere] =
            block.elements.follow(gather.getDims(), index, /*inTile=*/true, position);
        moved.mayStray = true;
        return halide::choose(isHere, block.elements.at(source, moved), old);
      });
    });
  }

  /// Adds to registers. A view is added to if it says so.
  void emitLoops(Operation *op, const Home &home) {
    if (home.view) {
      prepareOperands(op, {});
      Value value = op->getResult(0);
      if (auto scatter = llvm::dyn_cast<ScatterAddOp>(op))
        emitScatter(block, scatter, *home.view, /*inTile=*/true, {0, 1});
      else
        emitSum(block, op, {value, {*home.view}});
      code.barrier();
    } else if (std::optional<Matmul> matmul = layout.matmulOf(op); matmul && home.registers) {
      Factor lhs = factorOf(*matmul, matmul->lhs), rhs = factorOf(*matmul, matmul->rhs);
      multiplyAdd(block, values.fragmentsOf(layout.frameOf(op->getResult(0))), *home.registers, lhs,
                  rhs);
    } else if (home.registers) {
      reduceRows(op, *home.registers);
    }
  }

  Dims besideRows(Operation *op) const {
    return subtract(layout.axesOf(dimsOf(op->getResult(0))), stream.rows);
  }

  halide::Combiner combinerOf(Operation *op) const {
    halide::Combiner combine(op);
    combine.primitives = block.elements.getPrimitives();
    return combine;
  }

  /// Each thread joins its own columns.
  void reduceRows(Operation *op, const Registers &parts) {
    prepareOperands(op, layout.frameOfScores());
    halide::Combiner combine = combinerOf(op);
    Frame frame = values.frame(layout.frameOfScores());
    Run others(tile, besideRows(op), code);
    auto columns = static_cast<int>(frame.hasColumn.size());
    auto ofRow = static_cast<int>(layout.capacityOf(besideRows(op)));
    for (int site = 0; site < frame.fragments.count(); ++site)
      for (int other = 0; other < ofRow; ++other) {
        Position position = frame.sites[site].position;
        others.place(other, position, code);
        Expr term = code.let(halide::termOf(op, position, block.elements));
        if (const Expr &inside = frame.hasColumn[site % columns]; inside.defined())
          term = code.let(Halide::select(inside, term, combine.identity()));
        int part = site / columns * ofRow + other;
        parts.set(code, part, code.let(combine(parts[part], term)));
      }
  }

  void joinRows(Operation *op, const Home &home) {
    if (!home.registers)
      return;
    std::vector<Expr> parts(home.registers->count);
    for (auto [index, part] : llvm::enumerate(parts))
      part = code.let((*home.registers)[static_cast<int>(index)]);
    Fragments scores = values.fragmentsOf(layout.frameOfScores());
    combineAcross(block, parts, scores.rowSharers, combinerOf(op));
    for (auto [index, part] : llvm::enumerate(parts))
      home.registers->set(code, static_cast<int>(index), part);
  }

  void advance(RunningMaxOp running) {
    Value input = running.getInput();
    prepare(input, layout.frameOf(input));
    values.add(running.getAfter(), totals[running]);
    Home before = values.makeHome(running.getBefore());
    values.write(running.getBefore(), before, [&](Position &position, const Expr &) {
      return block.elements.at(running.getAfter(), position);
    });
    values.add(running.getBefore(), before);
    values.write(running.getAfter(), totals[running], [&](Position &position, const Expr &old) {
      return block.elements.getPrimitives().maximum(old, block.elements.at(input, position)).expr;
    });
  }

  // Sums over the steps.

  Home startTotal(Operation *op) {
    if (!layout.reducesRows(op))
      return values.makeHome(op->getResult(0), zeroOf(op->getResult(0)));
    int64_t rows = Fragments::elementsOfThread(layout.capacityOf(stream.rows), 0, block.all.size);
    return {.registers =
                Registers(code, static_cast<int>(rows * layout.capacityOf(besideRows(op))), 0.0F)};
  }

  void addToTotal(Operation *op) {
    Home total = totals[op];
    if (RescaleOp rescale = rescaleOf(op)) {
      prepare(rescale.getFactor(), layout.frameOf(rescale.getSum()));
      values.write(rescale.getSum(), total, [&](Position &position, const Expr &old) {
        halide::Real factor = block.elements.at(rescale.getFactor(), position);
        return halide::pick(halide::isEqual(factor, 0.0F), 0.0F, factor * old).expr;
      });
    }
    if (total.view)
      total.view->accumulates = true;
    emitLoops(op, total);
  }

  void finishTotal(Operation *op, Home total) {
    Value value = op->getResults().back();
    if (layout.reducesRows(op))
      joinRows(op, total);
    if (layout.reducesRows(op) && !besideRows(op).empty() && total.registers)
      total = storeSumsOfRows(op, *total.registers);
    values.add(isSum(op) && rescaleOf(op) ? rescaleOf(op).getResult() : value, total);
  }

  Home storeSumsOfRows(Operation *op, const Registers &sums) {
    Value value = op->getResult(0);
    View view = memory.allocateMatrix(typeOf(value), tile, code, /*mayYield=*/false);
    Frame frame = values.frame({stream.rows});
    Run others(tile, besideRows(op), code);
    std::vector<Site> sites;
    for (const Site &ofRow : frame.sites)
      for (int other = 0; other < layout.capacityOf(besideRows(op)); ++other) {
        Site site{ofRow.position.derive(), both(ofRow.inside, frame.fragments.isOwner)};
        others.place(other, site.position, code);
        site.position.known[value] = sums[static_cast<int>(sites.size())];
        sites.push_back(site);
      }
    values.write(value, view, sites);
    code.barrier();
    return {.view = view};
  }

  void writeResult(Value value) {
    for (auto [result, view] : llvm::zip_equal(results(), operands.take_back(results().size()))) {
      if (result != value)
        continue;
      if (Operation *op = value.getDefiningOp(); op && scattersIntoResult(op)) {
        prepareOperands(op, {});
        emitScatter(block, llvm::cast<ScatterAddOp>(op), view, /*inTile=*/false, owners);
        continue;
      }
      prepare(value, layout.frameOf(value));
      values.write(value, {.view = view},
                   [&](Position &at, const Expr &) { return block.elements.at(value, at); });
    }
  }

  // The operands of matmuls.

  const View &inputOf(const Operand &operand) const {
    return operands[llvm::cast<mlir::BlockArgument>(operand.value).getArgNumber()];
  }

  bool canCopy(const Operand &operand) const {
    return llvm::isa<mlir::BlockArgument>(operand.value) &&
           values.canCopy(operand, inputOf(operand));
  }

  /// It lies in shared memory as it does where it comes from.
  Operand operandOf(const Matmul &matmul, Value value) const {
    const Dims &side = value == matmul.lhs ? matmul.rows : matmul.columns;
    Dims order = layout.isInRegisters(value) ? layout.frameOf(value) : layout.axesOf(dimsOf(value));
    return llvm::is_contained(matmul.terms, order.back()) ? Operand{value, side, matmul.terms}
                                                          : Operand{value, matmul.terms, side};
  }

  Factor factorOf(const Matmul &matmul, Value value) {
    Operand operand = operandOf(matmul, value);
    Factor factor{values.shapeOf(operand), operand.along == matmul.terms};
    Dims frame = unite(operand.lines, operand.along);
    bool isInRegisters = layout.isInRegisters(value) && layout.frameOf(value) == frame;
    if (isInRegisters && value == matmul.lhs && factor.termsInner &&
        block.target.precision != Precision::F32 &&
        Fragments::hasWholeRows(factor.matrix.lines, factor.matrix.length, block.all.size)) {
      compute(value);
      Frame held = values.frame(frame);
      for (auto [index, site] : llvm::enumerate(held.sites))
        factor.held.push_back(zeroUnless(held.hasColumn[index % held.hasColumn.size()],
                                         block.elements.at(value, site.position)));
      return factor;
    }
    if (const Staged *staged = values.findStaged(operand)) {
      factor.matrix = *staged;
      return factor;
    }
    prepare(value, isInRegisters ? frame : Dims());
    factor.matrix.start = memory.reserve(factor.matrix.words());
    if (canCopy(operand)) {
      values.startCopies(operand, inputOf(operand), factor.matrix);
      ptx::commitCopies(code);
      ptx::awaitCopies(code, 0);
    } else {
      values.stage(operand, factor.matrix);
    }
    code.barrier();
    values.addStaged(operand, factor.matrix);
    return factor;
  }

  Block &block;
  Code &code;
  Tile &tile;
  BlockMemory &memory;
  const StreamLayout &layout;
  const Stream &stream;
  StreamValues values;
  mlir::Block &body;
  llvm::ArrayRef<View> operands;
  Team owners;
  /// What lasts from step to step.
  llvm::MapVector<Operation *, Home> totals;
  llvm::DenseMap<Value, Range> ranges;
};

} // namespace

void emitStream(Block &block, Tile &tile, BlockMemory &memory, const StreamLayout &layout,
                mlir::Block &body, llvm::ArrayRef<View> operands, const Team &owners) {
  StreamEmitter(block, tile, memory, layout, body, operands, owners).run();
}

} // namespace weft::gpu
