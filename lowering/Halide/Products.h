#pragma once

#include "lowering/Halide/Elements.h"
#include "lowering/Halide/LoopNest.h"

namespace weft::halide {

/// How the name of the function that sums a register tile begins.
inline constexpr const char *kRegisterTileName = "sum";

/// The register tile of a matmul, as a block of a loop nest.
LoopNest::Block productBlock(ContractOp product, const Tile &tile);

/// One row is bound by reading the weights, which memory delivers faster from several places at
/// once. So the registers hold several panels in place of several rows.
class OneRow {
public:
  OneRow(const LoopNest &nest, int mostPanels);

  /// Computes `sums`, a function of `vars`, for the whole tile and several panels at a time.
  Expr finish(Func sums) const;

  /// The nest's, without those of rows. `panel` is one of them.
  std::vector<Var> vars;
  Var panel;
  /// What to put for the nest's variables in a sum's terms.
  std::map<std::string, Expr> fixed;

private:
  const LoopNest &nest;
  int panels;
};

/// The elements of `product` at the nest's position, summed in registers a block at a time.
Expr emitProduct(ContractOp product, const LoopNest &nest, const Elements &elements);

/// How an argument or a result lies in its buffer. In bf16 a packed one holds pairs.
Halide::Type bufferType(const Tile &tile, TensorType type);
Storage wholeStorage(const Func &buffer, TensorType type, const Tile &tile);

/// Writes the tile's part of `source` into packed storage.
void emitPack(mlir::Value source, const Storage &packed, const Elements &elements);

} // namespace weft::halide
