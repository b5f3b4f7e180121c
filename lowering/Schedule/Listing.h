#pragma once

#include "lowering/Schedule/Schedule.h"

namespace weft {

/// An input by which the runtime can tell the positions of `along` that a tile visits.
///
/// - `Range`: it and the next input are the bounds of an attention's keys, for the queries `by`.
/// - `Blocks`: it is the attention's table of blocks. The runtime lists those of `unit` keys that
///   some query of the tile sees.
/// - `Groups`: it has each row's position of `by`. The runtime sorts the rows, and a tile takes
///   some of one group.
/// - `Scattered`: it has the rows of a gradient that the kernel adds to. The runtime notes them.
/// - `Touched`: it is such a gradient, and the runtime skips the tiles that have none of its rows.
struct Listing {
  ListingKind kind = ListingKind::Range;
  int64_t input = 0;
  DimAttr by, along;
  int64_t unit = 1;

  /// Of a kernel that has its schedule. Rows are grouped only if each tile has a single group.
  static std::optional<Listing> of(KernelOp kernel);

  ListingAttr toAttr() const {
    return ListingAttr::get(along.getContext(), kind, input, by, along, unit);
  }
};

/// The least run of listed keys that holds whole register tiles.
int64_t listedUnit(KernelOp kernel);

} // namespace weft
