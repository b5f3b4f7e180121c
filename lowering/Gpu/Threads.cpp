#include "lowering/Gpu/Threads.h"

#include "lowering/Schedule/BlockSchedule.h"

namespace weft::gpu {

namespace {

/// One way of a team's grid: `threads` across a run, each taking `together` positions in a step.
struct Way {
  const Run &run;
  Expr thread;
  int threads = 1, together = 1;

  /// As many as `most`, if they leave no step partly idle.
  void takeTogether(int most) {
    together = most;
    if (!run.capacity)
      return;
    int64_t steps = std::max<int64_t>(1, llvm::divideCeilSigned(*run.capacity, threads));
    together = static_cast<int>(llvm::divideCeilSigned(steps, llvm::divideCeilSigned(steps, most)));
  }

  Expr steps() const { return quotientUp(run.count, threads * together); }

  /// The coordinates that it adds, for each position of a step.
  std::vector<Site> sitesOf(const Expr &step, Code &code) const {
    std::vector<Site> sites(together);
    for (int index = 0; Site &site : sites) {
      auto [held, inside] = confine(step * (threads * together) + thread + (index++ * threads),
                                    run.count, threads * together, code);
      run.place(held, site.position, code);
      site.inside = inside;
    }
    return sites;
  }
};

int threadsAcross(const Run &inner, const Run &outer, int threads) {
  int fewest = std::min<int>(threads, kWarpThreads);
  int needed = threads / threadsFor(outer.capacity, threads);
  if (!inner.capacity)
    return std::max(fewest, needed);
  int across = threadsFor(inner.capacity, threads);
  while (across > std::max(fewest, needed) && *inner.capacity % across != 0)
    across /= 2;
  return across;
}

} // namespace

Run::Run(const Tile &tile, llvm::ArrayRef<DimAttr> dims, Code &code)
    : count(1), tile(tile), dims(dims) {
  for (DimAttr dim : dims) {
    count = times(count, tile[dim].extent);
    std::optional<int> most = fixedValue(tile[dim].capacity);
    capacity = capacity && most ? std::optional(*capacity * *most) : std::nullopt;
  }
  count = code.let(count);
}

void Run::place(const Expr &index, Position &position, Code &code) const {
  auto first = llvm::find_if(dims, [&](DimAttr dim) { return !tile[dim].isSingle(); });
  Expr rest = index;
  for (DimAttr dim : llvm::reverse(dims)) {
    const Span &span = tile[dim];
    Expr coordinate = span.origin;
    if (!span.isSingle()) {
      coordinate += dim == *first ? rest : remainder(rest, span.extent);
      rest = quotient(rest, span.extent);
    }
    position.coordinates[dim] = code.let(coordinate);
  }
}

std::pair<Expr, Expr> confine(const Expr &index, const Expr &count, int step, Code &code) {
  Expr known = code.let(index);
  if (std::optional<int> fixed = fixedValue(count); step == 1 || (fixed && *fixed % step == 0))
    return {known, Expr()};
  return {code.let(Halide::min(known, count - 1)), known < count};
}

int threadsFor(std::optional<int64_t> capacity, int most) {
  return static_cast<int>(
      llvm::PowerOf2Ceil(std::clamp<int64_t>(capacity.value_or(most), 1, most)));
}

void spread(Code &code, const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
            const Team &team, int inFlight,
            llvm::function_ref<void(llvm::MutableArrayRef<Site>)> body) {
  Dims last;
  if (DimAttr dim = tile.vectorDim(dims))
    last.push_back(dim);
  Run columns(tile, last, code);
  Run rows(tile, subtract(dims, last), code);
  int threads = threadsAcross(columns, rows, team.size);
  Way across{columns, code.let(remainder(team.index, threads)), threads};
  Way down{rows, code.let(quotient(team.index, threads)), team.size / threads};
  across.takeTogether(columns.capacity ? inFlight : std::min(inFlight, 4));
  down.takeTogether(inFlight / across.together);

  code.loop(down.steps(), [&](const Expr &rowStep) {
    std::vector<Site> ofRows = down.sitesOf(rowStep, code);
    code.loop(across.steps(), [&](const Expr &columnStep) {
      std::vector<Site> sites;
      std::vector<Site> ofColumns = across.sitesOf(columnStep, code);
      for (const Site &row : ofRows) {
        for (const Site &column : ofColumns) {
          Site &site = sites.emplace_back(outer.derive(), both(row.inside, column.inside));
          for (const Site *part : {&row, &column})
            for (const auto &[dim, coordinate] : part->position.coordinates)
              site.position.coordinates[dim] = coordinate;
        }
      }
      body(sites);
    });
  });
}

} // namespace weft::gpu
