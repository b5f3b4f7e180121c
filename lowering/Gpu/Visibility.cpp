#include "lowering/Gpu/Visibility.h"

#include "lowering/Schedule/Legality.h"

namespace weft::gpu {

namespace {

/// It keeps a position even if all are hidden, as a tile always has.
void narrow(Span &span, const Expr &first, const Expr &end, Code &code) {
  Expr limit = span.origin + span.extent;
  span.origin = code.let(Halide::max(Halide::min(first, limit - 1), span.origin));
  span.extent = code.let(Halide::min(Halide::max(end, span.origin + 1), limit) - span.origin);
}

/// The first position of `span` at which `isBefore` no longer holds, by bisection.
Expr partitionPoint(const Span &span, Code &code, llvm::function_ref<Expr(const Expr &)> isBefore) {
  std::string passed = code.registers(Halide::Int(32), 1);
  code.run(store(passed, 0, 0));
  // The bits of the extent, by its exponent as a float.
  constexpr int kMantissaBits = 23, kExponentOfHalf = 126;
  Expr exponent = Halide::reinterpret<int32_t>(Halide::cast<float>(span.extent)) >> kMantissaBits;
  Expr bits = code.let(Halide::max(exponent - kExponentOfHalf, 0));
  code.loop(bits, [&](const Expr &round) {
    Expr known = code.let(load(Halide::Int(32), passed, 0));
    Expr stride = Halide::cast<int32_t>(Expr(1U) << Halide::cast<uint32_t>(bits - 1 - round));
    Expr tried = code.let(Halide::min(known + stride, span.extent));
    code.run(store(passed, 0, Halide::select(isBefore(span.origin + tried - 1), tried, known)));
  });
  return code.let(span.origin + load(Halide::Int(32), passed, 0));
}

} // namespace

void narrowToWhatIsSeen(mlir::func::FuncOp routine, Tile &tile, const halide::Elements &elements,
                        Code &code) {
  Schedule cut = Schedule::of(routine);
  BlockSchedule block = BlockSchedule::of(routine).value_or(BlockSchedule());
  if (cut.keys) {
    // For each query, the first key that it may see and the end of them. Neither ever falls.
    auto bounds = routine.getArguments().take_back(2);
    DimAttr queryDim = dimsOf(bounds.front()).back();
    auto boundAt = [&](mlir::Value bound, const Expr &query) {
      Position position;
      position.coordinates[queryDim] = query;
      return elements.at(bound, position);
    };
    Span &queries = tile.spans[queryDim], &keys = tile.spans[cut.keys];
    if (block.rows == cut.keys) {
      Expr first = partitionPoint(queries, code, [&](const Expr &query) {
        return boundAt(bounds.back(), query) <= keys.origin;
      });
      Expr end = partitionPoint(queries, code, [&](const Expr &query) {
        return boundAt(bounds.front(), query) < keys.origin + keys.extent;
      });
      narrow(queries, first, end, code);
    } else {
      narrow(keys, boundAt(bounds.front(), queries.origin),
             boundAt(bounds.back(), queries.origin + queries.extent - 1), code);
    }
  }
  // A streamed kernel finds the band of each step.
  if (cut.band && !block.streamed) {
    auto [first, end] =
        elements.reach(findBandGather(routine.front(), cut.band).getIndices().front());
    narrow(tile.spans[cut.band], first, end, code);
  }
}

} // namespace weft::gpu
