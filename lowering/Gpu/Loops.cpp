#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/Block.h"
#include "lowering/Gpu/Ptx.h"
#include "lowering/Halide/Combiner.h"

namespace weft::gpu {

using halide::Combiner;

namespace {

/// More would mostly repeat the last term of a short row.
constexpr int kTermsInFlight = 8;

/// The threads that share one element of a reduction. They lie `stride` apart in the block.
struct Sharers {
  Team team;
  int stride = 1;
};

/// Gives the first of the sharers the whole of what each has a part of.
Expr gatherParts(Block &block, const Sharers &sharers, const Combiner &combine, Expr part) {
  Code &code = block.code;
  int joined = 1;
  if (block.target.backend == Backend::Cuda && sharers.stride == 1)
    for (; joined < std::min<int>(sharers.team.size, kWarpThreads); joined *= 2)
      part = code.let(combine(part, code.let(ptx::exchange(part, joined))));
  if (joined == sharers.team.size)
    return part;

  std::string total = code.registers(combine.type, 1);
  code.run(store(total, 0, part));
  code.run(store(kShared, block.all.index, Halide::reinterpret<int32_t>(part)));
  code.barrier();
  code.when(sharers.team.index == 0, [&] {
    code.loop(sharers.team.size / joined - 1, [&](const Expr &other) {
      Expr bits =
          load(Halide::Int(32), kShared, block.all.index + (other + 1) * (joined * sharers.stride));
      code.run(
          store(total, 0,
                combine(load(combine.type, total, 0), Halide::reinterpret(combine.type, bits))));
    });
  });
  code.barrier();
  return code.let(load(combine.type, total, 0));
}

Expr sumOwnTerms(Block &block, mlir::Operation *op, llvm::ArrayRef<DimAttr> summed,
                 const Position &position, const Team &team) {
  Code &code = block.code;
  Combiner combine(op, block.tile.capacityOf(summed) / team.size);
  std::string part = code.registers(combine.type, 1);
  code.run(store(part, 0, combine.start(block.tile.isEmpty(summed))));
  spread(code, block.tile, summed, position, team, std::min(block.inFlight, kTermsInFlight),
         [&](llvm::MutableArrayRef<Site> sites) {
           // Doubles are slow on most GPUs, so the terms in flight are joined first.
           Expr inFlight;
           for (Site &site : sites) {
             Expr term = code.let(
                 Halide::cast(combine.stored, halide::termOf(op, site.position, block.elements)));
             if (site.inside.defined())
               term = Halide::select(site.inside, term, Combiner(op).identity());
             inFlight = code.let(inFlight.defined() ? combine(inFlight, term) : term);
           }
           code.run(store(part, 0, combine(code.let(load(combine.type, part, 0)), inFlight)));
         });
  return code.let(Halide::cast(combine.stored, load(combine.type, part, 0)));
}

} // namespace

void Sink::write(Block &block, llvm::MutableArrayRef<Site> sites) const {
  Code &code = block.code;
  std::vector<std::vector<Stmt>> stores;
  for (Site &site : sites) {
    std::vector<Stmt> &ofSite = stores.emplace_back();
    site.position.isWanted = site.inside;
    for (auto [value, view] : llvm::zip_equal(values, views)) {
      Expr element = code.let(block.elements.at(value, site.position));
      site.position.known[value] = element;
      Expr offset = code.let(view.offset(site.position));
      ofSite.push_back(view.write(code.let(view.encode(element, offset, site.inside)), offset));
    }
  }
  for (auto [site, ofSite] : llvm::zip_equal(sites, stores))
    code.when(site.inside, [&] { code.run(Halide::Internal::Block::make(ofSite)); });
}

void emitPointwise(Block &block, const Sink &sink) {
  spread(block.code, block.tile, dimsOf(sink.values.front()), Position(), block.all, block.inFlight,
         [&](llvm::MutableArrayRef<Site> sites) { sink.write(block, sites); });
}

static void emitReduction(Block &block, mlir::Operation *op, const Sink &sink) {
  Code &code = block.code;
  mlir::Value result = op->getResult(0);
  // Neighbouring threads read neighbouring elements of the largest operand.
  llvm::ArrayRef<DimAttr> order =
      dimsOf(*llvm::max_element(op->getOperands(), [](mlir::Value a, mlir::Value b) {
        return dimsOf(a).size() < dimsOf(b).size();
      }));
  auto inOrder = [&](llvm::ArrayRef<DimAttr> dims) {
    return unite(subtract(dims, order), intersect(order, dims));
  };
  Dims kept = inOrder(dimsOf(result));
  Dims summed = inOrder(reducedDims(op));
  DimAttr last = block.tile.vectorDim(order);
  bool sumsRows = last && !typeOf(result).has(last);

  int threads = block.all.size;
  int sharing = threads / threadsFor(Run(block.tile, kept, code).capacity, threads);
  if (sumsRows)
    sharing = std::max(sharing, threadsFor(Run(block.tile, last, code).capacity, kWarpThreads));
  sharing = threadsFor(Run(block.tile, summed, code).capacity, sharing);
  int faster = sumsRows ? sharing : threads / sharing;
  Team near{code.let(remainder(block.all.index, faster)), faster};
  Team far{code.let(quotient(block.all.index, faster)), threads / faster};
  Sharers sharers = sumsRows ? Sharers{near, 1} : Sharers{far, faster};

  spread(code, block.tile, kept, Position(), sumsRows ? far : near, /*inFlight=*/1,
         [&](llvm::MutableArrayRef<Site> sites) {
           Site &site = sites.front();
           Expr total = gatherParts(block, sharers, Combiner(op),
                                    sumOwnTerms(block, op, summed, site.position, sharers.team));
           site.position.known[result] =
               typeOf(result).getElementType().isInteger(1) ? total != 0 : total;
           if (sharing > 1)
             site.inside = both(site.inside, sharers.team.index == 0);
           sink.write(block, sites);
         });
}

void emitSum(Block &block, mlir::Operation *op, const Sink &sink) {
  if (SharedTile::of(op))
    emitProduct(block, llvm::cast<ContractOp>(op), sink);
  else
    emitReduction(block, op, sink);
}

void emitScatter(Block &block, ScatterAddOp scatter, View target, bool inTile, const Team &owners) {
  target.accumulates = true;
  Code &code = block.code;
  // Threads differ in what the destination keeps, so no two of them ever add to one element.
  Dims inTurn = reducedDims(scatter);
  Dims kept = subtract(iterationDims(scatter), inTurn);
  spread(code, block.tile, kept, Position(), block.all, 1, [&](llvm::MutableArrayRef<Site> own) {
    spread(code, block.tile, inTurn, own.front().position, {0, 1}, block.inFlight,
           [&](llvm::MutableArrayRef<Site> sites) {
             std::vector<Position> destinations;
             for (Site &site : sites) {
               auto [destination, wanted] = block.elements.follow(
                   scatter.getDims(), scatter.getIndices(), inTile, site.position);
               Expr index = destination.coordinates.at(toDims(scatter.getDims()).front());
               if (owners.size > 1)
                 wanted = wanted && remainder(index, owners.size) == owners.index;
               site.inside = code.let(both(both(own.front().inside, site.inside), wanted));
               destinations.push_back(std::move(destination));
             }
             for (auto [site, destination] : llvm::zip_equal(sites, destinations)) {
               code.when(site.inside, [&] {
                 Expr offset = code.let(target.offset(destination));
                 Expr update = code.let(block.elements.at(scatter.getUpdates(), site.position));
                 code.run(target.write(target.encode(update, offset), offset));
               });
             }
           });
  });
}

} // namespace weft::gpu
