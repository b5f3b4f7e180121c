#include "lowering/Halide/Prefetches.h"

#include "lowering/Halide/Accesses.h"
#include "lowering/Halide/Products.h"
#include "runtime/native/Host.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using ir::Stmt;
using runtime::kCacheLineBytes, runtime::kPrefetchLines;

/// The multiply-adds of whole vectors between two chances to prefetch. A piece at each is about
/// 8 GB/s, which one core can get from memory. An instruction in bf16 counts as two.
constexpr int kWorkBetweenPrefetches = 192;
/// Enough lines are then under way to hide how long memory takes, and few enough to stay cached.
constexpr int kRowsAhead = 8, kMostLinesOfRow = 4;
constexpr size_t kMostAccessesOfCopy = 16;

/// As LLVM numbers them.
enum class Cache : uint8_t { First = 3, Second = 2 };

/// A variable of lowered code that can change.
class Cell {
public:
  explicit Cell(const char *name) : name(ir::unique_name(name)) {}

  Expr get() const { return ir::Load::make(type, name, 0, {}, {}, ir::const_true(), {}); }
  Stmt set(const Expr &value) const {
    return ir::Store::make(name, Halide::cast(type, value), 0, {}, ir::const_true(), {});
  }
  Stmt add(const Expr &step) const { return set(get() + step); }
  Stmt startingAt(const Expr &value, const Stmt &scope) const {
    return ir::Allocate::make(name, type, Halide::MemoryType::Register, {}, ir::const_true(),
                              ir::Block::make(set(value), scope));
  }

private:
  std::string name;
  Halide::Type type = Halide::Int(64);
};

Expr addressOf(const Access &access, const Expr &index) {
  return Halide::reinterpret<int64_t>(ir::Variable::make(Halide::Handle(), access.buffer)) +
         Halide::cast<int64_t>(index) * access.elementBytes;
}

/// Halide's own prefetch has no choice of cache.
Expr prefetchLine(const Expr &address, Cache into) {
  constexpr int kForReading = 0, kData = 1;
  return ir::Call::make(
      Halide::Int(32), "llvm.prefetch.p0",
      {Halide::reinterpret(Halide::Handle(), address), kForReading, static_cast<int>(into), kData},
      ir::Call::Extern);
}

Stmt prefetchLines(const Expr &address, int lines, Cache into) {
  std::vector<Stmt> steps(lines);
  for (int line = 0; line < lines; ++line)
    steps[line] = ir::Evaluate::make(prefetchLine(address + line * kCacheLineBytes, into));
  return ir::Block::make(steps);
}

constexpr const char *kPrefetchingName = "weft_prefetching";

class PrefetchingLowering : public ir::IRMutator {
  using IRMutator::visit;

  Stmt visit(const ir::For *loop) override {
    ir::ScopedValue<std::vector<Expr>> ofLoop(asked, {});
    return IRMutator::visit(loop);
  }

  Expr visit(const ir::Call *call) override {
    if (call->name != kPrefetchingName)
      return IRMutator::visit(call);
    Expr value = mutate(call->args.front());
    const auto *load = call->args.back().as<ir::Load>();
    const auto *vector = load ? load->index.as<ir::Ramp>() : nullptr;
    // The rows of a register tile share a load.
    if (!vector || llvm::any_of(asked, [&](const Expr &other) { return ir::equal(other, load); }))
      return value;
    asked.emplace_back(load);
    Expr first =
        addressOf({.buffer = load->name, .elementBytes = load->type.bytes()}, vector->base);
    for (int offset = 0; offset < vector->lanes * load->type.bytes(); offset += kCacheLineBytes)
      value = ir::Call::make(value.type(), ir::Call::return_second,
                             {prefetchLine(first + offset, Cache::Second), value},
                             ir::Call::PureIntrinsic);
    return value;
  }

  std::vector<Expr> asked;
};

/// What one iteration of a loop holds.
class TurnSurvey : ir::IRVisitor {
public:
  explicit TurnSurvey(const ir::For *loop) { loop->body.accept(this); }

  int storedElements = 0;
  bool hasLoops = false, hasRegisterSum = false;

private:
  using IRVisitor::visit;
  void visit(const ir::Store *store) override { storedElements += store->value.type().lanes(); }
  void visit(const ir::For *loop) override {
    hasLoops = true;
    loop->body.accept(this);
  }
  void visit(const ir::ProducerConsumer *stage) override {
    hasRegisterSum |= isRegisterSum(stage);
    stage->body.accept(this);
  }
};

/// For a loop that only copies a short row in each iteration, as of one head. A CPU does not
/// foresee rows that lie far apart, and has few of them under way at once.
Stmt prefetchLaterRows(const ir::For *loop, llvm::ArrayRef<Access> accesses) {
  std::vector<Stmt> steps = {ir::Evaluate::make(0)};
  if (TurnSurvey(loop).hasRegisterSum || accesses.size() > kMostAccessesOfCopy)
    return steps.front();
  Expr later = ir::Variable::make(Halide::Int(32), loop->name) + kRowsAhead;
  for (const Access &access : accesses) {
    if (access.loops.size() != 1 || !access.variesWith(loop) || !access.isPredictable())
      continue;
    int64_t vectors = ir::as_const_int(access.loops.front()->extent).value_or(0);
    auto lines = static_cast<int>(vectors * access.lanes * access.elementBytes / kCacheLineBytes);
    if (lines > 0 && lines <= kMostLinesOfRow)
      steps.push_back(
          prefetchLines(addressOf(access, ir::substitute(loop->name, later, access.start())), lines,
                        Cache::First));
  }
  return ir::Block::make(steps);
}

class Prefetcher : public ir::IRMutator {
public:
  Prefetcher(int lanes, int termsAtOnce)
      : pause(kWorkBetweenPrefetches * lanes), termsAtOnce(termsAtOnce) {}

  /// The next tile's pieces are spread over this one, since a prefetch waits if many are under way.
  Stmt inRoutine(const Stmt &routine, const TileWork &work) {
    std::string list = ir::unique_name("pieces");
    auto entry = [&](const Expr &index) {
      return ir::Load::make(Halide::Int(64), list, Halide::cast<int32_t>(index), {}, {},
                            ir::const_true(), {});
    };
    Expr count = entry(0);
    Cell taken("taken"), spacing("spacing");
    Stmt take = ir::Block::make({taken.add(1),
                                 prefetchLines(entry(taken.get()), kPrefetchLines, Cache::Second),
                                 wait.set(spacing.get())});
    prefetch = ir::IfThenElse::make(taken.get() < count, take, wait.set(Halide::Int(64).max()));
    Stmt body = taken.startingAt(0, wait.startingAt(0, mutate(routine)));
    // An eighth of the time is left to the epilogue's rows.
    Expr pauses = max(work.multiplyAdds / pause * 7 / 8 / max(count, 1), 1);
    return ir::LetStmt::make(list,
                             ir::Call::make(Halide::Handle(), "weft_next_pieces",
                                            {Halide::cast<int32_t>(work.hasRegisterTiles)},
                                            ir::Call::Extern),
                             spacing.startingAt(pauses * pause, body));
  }

private:
  using IRMutator::visit;

  /// In what `mutated` returns, `step` is the first prefetch and goes on while it is `wanted`.
  Stmt preferring(const Expr &wanted, const Stmt &step, llvm::function_ref<Stmt()> mutated) {
    ir::ScopedValue<Stmt> preferred(
        prefetch, ir::IfThenElse::make(wanted, ir::Block::make(step, wait.set(pause)), prefetch));
    return ir::Block::make(wait.set(0), mutated());
  }

  static Stmt withBody(const ir::For *loop, const Stmt &body) {
    return ir::For::make(loop->name, loop->min, loop->extent, loop->for_type,
                         loop->partition_policy, loop->device_api, body);
  }

  Stmt visit(const ir::For *loop) override {
    return withBody(loop, isSumming ? inTermLoop(loop) : inOuterLoop(loop));
  }

  Stmt inTermLoop(const ir::For *loop) {
    TurnSurvey turn(loop);
    if (turn.hasLoops)
      return mutate(loop->body);
    // One branch in most iterations: more would take the place of multiply-adds.
    int work = turn.storedElements * termsAtOnce, chances = std::max(work / pause, 1);
    std::vector<Stmt> steps(chances,
                            ir::Block::make(wait.add(-work / chances),
                                            ir::IfThenElse::make(wait.get() <= 0, prefetch)));
    steps.push_back(loop->body);
    return ir::Block::make(steps);
  }

  /// If each iteration passes all the rows over one panel, it fetches the next iteration's.
  Stmt inOuterLoop(const ir::For *loop) {
    std::vector<Access> accesses = listAccesses(loop->body);
    auto panel = llvm::find_if(accesses, [&](const Access &access) {
      return !access.termLoops.empty() && access.loops.size() == 1 &&
             !access.variesWith(access.loops.front()) && access.variesWith(loop) &&
             access.isPredictable();
    });
    if (panel == accesses.end())
      return ir::Block::make(prefetchLaterRows(loop, accesses), mutate(loop->body));
    Expr following = ir::Variable::make(Halide::Int(32), loop->name) + 1;
    Expr first = ir::substitute(loop->name, following, panel->start());
    // With few rows there is little time for it.
    int lines = 2 * kPrefetchLines;
    Cell next("next"), end("end");
    Stmt body = preferring(next.get() < end.get(),
                           ir::Block::make(prefetchLines(next.get(), lines, Cache::Second),
                                           next.add(lines * kCacheLineBytes)),
                           [&] { return mutate(loop->body); });
    return next.startingAt(addressOf(*panel, first),
                           end.startingAt(addressOf(*panel, 2 * first - panel->start()), body));
  }

  Stmt visit(const ir::ProducerConsumer *stage) override {
    ir::ScopedValue<bool> inside(isSumming, isSumming || isRegisterSum(stage));
    return IRMutator::visit(stage);
  }

  /// The array of a register tile's sums lasts from their loops into the epilogue.
  Stmt visit(const ir::Allocate *sums) override {
    std::vector<Access> rows;
    if (sums->name.starts_with(kRegisterTileName))
      rows = rowsOfEpilogue(sums->body);
    if (rows.empty())
      return IRMutator::visit(sums);
    Cell row("row");
    std::vector<Stmt> steps;
    for (const Access &access : rows) {
      int lines = llvm::divideCeilSigned(access.lanes * access.elementBytes, kCacheLineBytes);
      Expr index = ir::substitute(access.loops.front()->name, Halide::cast<int32_t>(row.get()),
                                  access.first);
      steps.push_back(prefetchLines(addressOf(access, index), lines, Cache::First));
    }
    steps.push_back(row.add(1));
    Expr isLeft = row.get() < sums->constant_allocation_size() / rows.front().lanes;
    return row.startingAt(
        0, preferring(isLeft, ir::Block::make(steps), [&] { return IRMutator::visit(sums); }));
  }

  /// What the loop over the rows of a register tile reads and writes, each buffer once.
  static std::vector<Access> rowsOfEpilogue(const Stmt &block) {
    std::vector<Access> rows;
    for (const Access &access : listAccesses(block)) {
      auto isSame = [&](const Access &other) { return other.buffer == access.buffer; };
      if (access.loops.size() == 1 && access.variesWith(access.loops.front()) &&
          access.isPredictable() && llvm::none_of(rows, isSame))
        rows.push_back(access);
    }
    return rows;
  }

  /// In multiply-adds of single elements: between two prefetches, and until the next.
  int pause;
  Cell wait{"wait"};
  int termsAtOnce;
  bool isSumming = false;
  /// What an inner loop does when its time comes.
  Stmt prefetch;
};

class PrefetchPass : public ir::IRMutator {
public:
  explicit PrefetchPass(TileWork work) : work(std::move(work)) {}

  using IRMutator::mutate;
  Stmt mutate(const Stmt &routine) override {
    return Prefetcher(work.lanes, work.termsAtOnce).inRoutine(routine, work);
  }

private:
  TileWork work;
};

} // namespace

Expr prefetching(const Expr &value, const Expr &load) {
  return ir::Call::make(value.type(), kPrefetchingName, {value, load}, ir::Call::PureExtern);
}

void lowerPrefetching(Halide::Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new PrefetchingLowering);
}

void prefetchInProducts(Halide::Pipeline &pipeline, const TileWork &work) {
  pipeline.add_custom_lowering_pass(new PrefetchPass(work));
}

} // namespace weft::halide
