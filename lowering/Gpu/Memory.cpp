#include "lowering/Gpu/Memory.h"

#include "lowering/Gpu/Ptx.h"
#include "lowering/Schedule/BlockSchedule.h"

namespace weft::gpu {

namespace {

/// Large tensors leave this much for the sums of rows, which are read far more often.
constexpr int kWordsOfRows = 1024;

const std::string kFirstStage = "first_stage", kStageWords = "stage_words";

Expr variable(const std::string &name) {
  return Halide::Internal::Variable::make(Halide::Int(32), name);
}

/// Moves `end` past so many words, to where a copy may start. Returns where it was.
int take(int &end, int &most, int words) {
  int start = std::exchange(end, end + static_cast<int>(llvm::alignTo(words, ptx::kCopyWords)));
  most = std::max(most, end);
  return start;
}

} // namespace

BlockMemory::BlockMemory(int passing, int64_t sharedBytes, Expr workspaceStart)
    : limit(static_cast<int>(sharedBytes / sizeof(float))),
      workspaceEnd(std::move(workspaceStart)) {
  reserve(passing);
}

int BlockMemory::reserve(int words) { return take(sharedEnd, sharedWords, words); }

int BlockMemory::reserveInStage(int words) { return take(stageEnd, stageWords, words); }

void BlockMemory::scoped(llvm::function_ref<void()> body) {
  std::tuple outer(sharedEnd, stageEnd, workspaceEnd);
  body();
  std::tie(sharedEnd, stageEnd, workspaceEnd) = outer;
}

Expr BlockMemory::stages() { return variable(kStages); }

Expr BlockMemory::startOfStage(const Expr &index) {
  return variable(kFirstStage) + index * variable(kStageWords);
}

Stmt BlockMemory::bindStages(const Stmt &kernel) const {
  using Halide::Internal::LetStmt;
  if (stageWords == 0)
    return kernel;
  return LetStmt::make(kFirstStage, sharedWords, LetStmt::make(kStageWords, stageWords, kernel));
}

bool BlockMemory::holdsAll() const {
  return sharedWords + stageWords <= limit &&
         llvm::none_of(rooms, [](const Room &room) { return room.dims.empty(); });
}

View BlockMemory::allocate(TensorType type, const Tile &tile, Code &code) {
  return allocate(type, tile, code, /*padding=*/0, kWordsOfRows);
}

View BlockMemory::allocateMatrix(TensorType type, const Tile &tile, Code &code, bool mayYield) {
  return allocate(type, tile, code, kFragmentPadding, mayYield ? limit / 2 : kWordsOfRows);
}

View BlockMemory::allocate(TensorType type, const Tile &tile, Code &code, int padding, int spare) {
  View view;
  view.stored = Halide::Int(32);
  // Only a result is rounded or padded.
  view.type = type.withDims(type.getDims());
  view.elements = 1;
  Room room;
  for (DimAttr dim : llvm::reverse(type.getDims())) {
    const Span &span = tile[dim];
    if (span.isSingle())
      continue;
    view.axes.push_back({dim, span.origin, view.elements});
    Expr capacity = span.capacity;
    if (std::optional<int> fixed = fixedValue(capacity)) {
      bool isRow = view.axes.size() == 1 && *fixed % kFragmentSide == 0;
      capacity = *fixed + (isRow ? padding : 0);
      room.factor *= *fixed + (isRow ? padding : 0);
    } else {
      room.dims.push_back(dim);
      capacity = quotientUp(span.size, int{kWarpThreads}) * int{kWarpThreads};
    }
    view.elements = code.let(times(view.elements, capacity));
  }
  int left = limit - sharedEnd - (room.factor > kWordsOfRows / 4 ? spare : 0);
  if (room.dims.empty() && room.factor <= left) {
    view.buffer = kShared;
    view.start = reserve(static_cast<int>(room.factor));
    return view;
  }
  view.buffer = kWorkspace;
  view.start = workspaceEnd;
  workspaceEnd = code.let(workspaceEnd + view.elements);
  rooms.push_back(std::move(room));
  return view;
}

} // namespace weft::gpu
