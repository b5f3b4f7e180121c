#pragma once

#include "lowering/Gpu/Multiply.h"
#include "lowering/Gpu/StreamLayout.h"

namespace weft::gpu {

/// Where a tensor is. One that is in registers gets a view too when other threads need it.
struct Home {
  std::optional<Registers> registers = std::nullopt;
  std::optional<View> view = std::nullopt;
};

/// A matrix as one thread has it.
struct Frame {
  Fragments fragments;
  /// By `fragments.indexOf`. Their positions know the tensors that registers hold there.
  std::vector<Site> sites;
  /// Whether each of the thread's columns is inside the tile.
  std::vector<Expr> hasColumn;
};

/// An operand of a `Matmul`, as it lies in shared memory.
struct Operand {
  mlir::Value value;
  Dims lines, along;

  bool operator==(const Operand &) const = default;
};

/// The tensors that a streamed kernel holds at the point that is being written.
class StreamValues {
public:
  StreamValues(Block &block, Tile &tile, BlockMemory &memory, const StreamLayout &layout)
      : block(block), tile(tile), memory(memory), layout(layout) {}

  /// Afterwards the tile is as it was, and all that `body` made is gone. It must end in a barrier.
  void scoped(llvm::function_ref<void()> body);

  /// Room for `value`, holding `start` if that is defined.
  Home makeHome(mlir::Value value, const Expr &start = Expr());
  /// From here on `value` is read from `home`.
  void add(mlir::Value value, const Home &home);
  const Home *find(mlir::Value value) const;
  /// Lets any thread read any element of `value`.
  void share(mlir::Value value);

  Fragments fragmentsOf(const Dims &frame) const;
  Frame frame(const Dims &dims) const;
  /// Deals out all of `value`'s elements, by its frame if it has one.
  void forSites(mlir::Value value, llvm::function_ref<void(llvm::MutableArrayRef<Site>)> body);
  /// Sets every element of `value` in `home`, perhaps from the one that is there.
  void write(mlir::Value value, const Home &home,
             llvm::function_ref<Expr(Position &, const Expr &old)> element);
  void write(mlir::Value value, const View &view, llvm::MutableArrayRef<Site> sites);

  /// A matrix for `operand`, which has yet to be given its start.
  Staged shapeOf(const Operand &operand) const;
  const Staged *findStaged(const Operand &operand) const;
  void addStaged(const Operand &operand, const Staged &matrix) {
    staged.emplace_back(operand, matrix);
  }
  /// Computes `operand` into shared memory, or stores it there from its registers.
  void stage(const Operand &operand, const Staged &matrix);
  /// `source` is the input that `operand` is.
  bool canCopy(const Operand &operand, const View &source) const;
  void startCopies(const Operand &operand, const View &source, const Staged &matrix);

private:
  Position origin() const;

  Block &block;
  Tile &tile;
  BlockMemory &memory;
  const StreamLayout &layout;
  llvm::MapVector<mlir::Value, Home> homes;
  std::vector<std::pair<Operand, Staged>> staged;
};

} // namespace weft::gpu
