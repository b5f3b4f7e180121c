#include "lowering/Gpu/StreamValues.h"

#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

/// Each takes registers for its element and its address until it is stored.
constexpr size_t kSitesTogether = 8;

void StreamValues::scoped(llvm::function_ref<void()> body) {
  auto outerHomes = homes;
  auto outerStaged = staged;
  Tile outerTile = tile;
  Team outerTeam = block.all;
  memory.scoped(body);
  for (const auto &[value, home] : homes)
    if (home.view && !outerHomes.lookup(value).view)
      block.elements.forgetReader(value);
  homes = std::move(outerHomes);
  staged = std::move(outerStaged);
  tile = std::move(outerTile);
  block.all = outerTeam;
}

Home StreamValues::makeHome(mlir::Value value, const Expr &start) {
  if (layout.isInRegisters(value))
    return {.registers = Registers(block.code, fragmentsOf(layout.frameOf(value)).count(), start)};
  // Scores have the first claim on shared memory.
  bool isTotal = layout.stream.phaseOf(value) == Stream::Phase::Total;
  Home home{.view = memory.allocateMatrix(typeOf(value), tile, block.code, /*mayYield=*/isTotal)};
  if (start.defined())
    write(value, home, [&](Position &, const Expr &) { return start; });
  return home;
}

void StreamValues::add(mlir::Value value, const Home &home) {
  homes.insert_or_assign(value, home);
  if (home.view)
    block.elements.setReader(value,
                             [view = *home.view](const Position &at) { return view.read(at); });
}

const Home *StreamValues::find(mlir::Value value) const {
  const auto *found = homes.find(value);
  return found == homes.end() ? nullptr : &found->second;
}

void StreamValues::share(mlir::Value value) {
  Home home = homes.lookup(value);
  if (home.view)
    return;
  const View &view =
      home.view.emplace(memory.allocateMatrix(typeOf(value), tile, block.code, /*mayYield=*/false));
  Dims dims = layout.frameOf(value);
  Fragments fragments = fragmentsOf(dims);
  if (home.registers && dims.size() == 2 && fragments.height == layout.capacityOf(dims[0]) &&
      fragments.width == layout.capacityOf(dims[1])) {
    // There is room for what lies outside the tile too, so no store needs a condition.
    block.code.when(fragments.isOwner, [&] {
      for (int index = 0; const Expr &row : fragments.rows)
        for (const Expr &column : fragments.columns) {
          Expr offset = view.start + row * view.strideOf(dims[0]) + column * view.strideOf(dims[1]);
          block.code.run(view.write(view.encode((*home.registers)[index++], offset), offset));
        }
    });
    block.code.barrier();
  } else {
    write(value, {.view = view},
          [&](Position &position, const Expr &) { return block.elements.at(value, position); });
  }
  add(value, home);
}

Fragments StreamValues::fragmentsOf(const Dims &frame) const {
  llvm::ArrayRef<DimAttr> columns = llvm::ArrayRef(frame).drop_front();
  return {block, layout.capacityOf(frame.front()),
          columns.empty() ? 0 : layout.capacityOf(columns)};
}

Position StreamValues::origin() const {
  Position position;
  for (const auto &[dim, span] : tile.spans)
    position.coordinates[dim] = span.origin;
  return position;
}

Frame StreamValues::frame(const Dims &dims) const {
  Code &code = block.code;
  llvm::ArrayRef<DimAttr> columnDims = llvm::ArrayRef(dims).drop_front();
  Frame frame{fragmentsOf(dims), {}, {}};
  const Fragments &fragments = frame.fragments;
  Run rows(tile, dims.front(), code), columns(tile, columnDims, code);
  std::vector<Position> ofColumns(fragments.columns.size());
  for (auto [column, position] : llvm::zip_equal(fragments.columns, ofColumns))
    frame.hasColumn.push_back(
        Stretch{columns, 0, std::max(fragments.width, 1)}.place(column, position, code));
  for (const Expr &row : fragments.rows) {
    Position ofRow = origin();
    Expr hasRow = Stretch{rows, 0, fragments.height}.place(row, ofRow, code);
    for (auto [ofColumn, hasColumn] : llvm::zip_equal(ofColumns, frame.hasColumn)) {
      Site &site = frame.sites.emplace_back(ofRow, both(hasRow, hasColumn));
      for (const auto &[dim, coordinate] : ofColumn.coordinates)
        site.position.coordinates[dim] = coordinate;
    }
  }
  for (const auto &[value, home] : homes) {
    Dims own = layout.frameOf(value);
    if (!home.registers || (own != dims && own != Dims{dims.front()}))
      continue;
    int sitesOfRegister = fragments.count() / home.registers->count;
    for (auto [index, site] : llvm::enumerate(frame.sites))
      site.position.known[value] = (*home.registers)[static_cast<int>(index) / sitesOfRegister];
  }
  return frame;
}

void StreamValues::forSites(mlir::Value value,
                            llvm::function_ref<void(llvm::MutableArrayRef<Site>)> body) {
  Dims dims = layout.frameOf(value);
  if (dims.empty()) {
    spread(block.code, tile, dimsOf(value), origin(), block.all, block.inFlight, body);
    return;
  }
  Frame dealt = frame(dims);
  for (Site &site : dealt.sites)
    site.inside = both(site.inside, dealt.fragments.isOwner);
  for (size_t first = 0; first < dealt.sites.size(); first += kSitesTogether)
    body(llvm::MutableArrayRef(dealt.sites).drop_front(first).take_front(kSitesTogether));
}

void StreamValues::write(mlir::Value value, const Home &home,
                         llvm::function_ref<Expr(Position &, const Expr &)> element) {
  Code &code = block.code;
  if (const std::optional<Registers> &registers = home.registers) {
    Frame dealt = frame(layout.frameOf(value));
    for (int index = 0; index < registers->count; ++index)
      registers->set(code, index,
                     code.let(element(dealt.sites[index].position, (*registers)[index])));
    return;
  }
  View view = home.view.value_or(View());
  view.isWritten = true;
  forSites(value, [&](llvm::MutableArrayRef<Site> sites) {
    for (Site &site : sites) {
      site.position.isWanted = site.inside;
      Expr computed = element(site.position, view.read(site.position));
      site.position.known[value] = computed;
    }
    write(value, view, sites);
  });
  if (view.buffer == kShared || view.buffer == kWorkspace)
    code.barrier();
}

void StreamValues::write(mlir::Value value, const View &view, llvm::MutableArrayRef<Site> sites) {
  Sink{value, {view}}.write(block, sites);
}

Staged StreamValues::shapeOf(const Operand &operand) const {
  return Staged::operand(layout.capacityOf(operand.lines), layout.capacityOf(operand.along),
                         block.target.precision);
}

const Staged *StreamValues::findStaged(const Operand &operand) const {
  auto found = std::ranges::find(staged, operand, &std::pair<Operand, Staged>::first);
  return found == staged.end() ? nullptr : &found->second;
}

void StreamValues::stage(const Operand &operand, const Staged &matrix) {
  Code &code = block.code;
  if (!layout.isInRegisters(operand.value) ||
      layout.frameOf(operand.value) != unite(operand.lines, operand.along)) {
    Run lines(tile, operand.lines, code), along(tile, operand.along, code);
    fill(block, matrix, operand.value, origin(), {lines, 0, matrix.lines},
         {along, 0, matrix.length});
    return;
  }
  Frame dealt = frame(layout.frameOf(operand.value));
  const Fragments &fragments = dealt.fragments;
  code.when(fragments.isOwner, [&] {
    for (int index = 0; index < fragments.count(); index += matrix.perWord) {
      std::vector<Expr> elements;
      for (Site &site : llvm::MutableArrayRef(dealt.sites).slice(index, matrix.perWord))
        elements.push_back(
            zeroUnless(site.inside, block.elements.at(operand.value, site.position)));
      auto [row, column] = std::div(index, static_cast<int>(fragments.columns.size()));
      code.run(store(
          kShared,
          matrix.indexOf(fragments.rows[row], quotient(fragments.columns[column], matrix.perWord)),
          matrix.encode(elements)));
    }
  });
}

bool StreamValues::canCopy(const Operand &operand, const View &source) const {
  DimAttr last = dimsOf(operand.value).back();
  bool isBf16 = block.target.precision == Precision::Bf16;
  bool isLooped = last == layout.stream.dim || llvm::is_contained(layout.stream.bands, last);
  return block.target.backend == Backend::Cuda && operand.along == Dims{last} && !isLooped &&
         last.isStatic() && layout.capacityOf(last) == last.getSize() &&
         source.type.isRounded() == isBf16 &&
         (source.type.getPaddedDims() == 1 || last.getSize() % source.type.getRowAlignment() == 0);
}

void StreamValues::startCopies(const Operand &operand, const View &source, const Staged &matrix) {
  Run lines(tile, operand.lines, block.code);
  gpu::startCopies(block, matrix, source, origin(), {lines, 0, matrix.lines},
                   static_cast<int>(layout.capacityOf(operand.along)));
}

} // namespace weft::gpu
