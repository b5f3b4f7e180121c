#ifndef WEFT_FUSION_PASSES_TD
#define WEFT_FUSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def PackPass : Pass<"weft-pack", "mlir::func::FuncOp"> {
  let summary = "Lays out the wide operand of each product in panels";
  let description = [{
    Accepts prepared IR. A product reads its wide operand once for every few rows, so that operand
    gets a `weft.pack`, which all products that read it the same way share. Keys, values and
    position tables are packed outside their attention kernel, once for all strips. A product that
    sums over the batch is left alone: its kernel packs both operands a slice at a time.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">,
    Option<"vectors", "vectors", "int64_t", "2", "Vectors in the widest panel">];
}

def BoundKeysPass : Pass<"weft-bound-keys", "mlir::func::FuncOp"> {
  let summary = "Tells each attention kernel which keys its strips can see";
  let description = [{
    Accepts prepared or packed IR. A kernel whose mask relates queries to keys gets `weft.keys` and
    two last inputs over its queries: the first key that this query or a later one sees, and the end
    of the keys that this one or an earlier one sees. A strip then computes only from the first's
    value at its first query to the second's at its last. That is exact for one-way, window and
    block masks, and never leaves out a visible key under any other.
  }];
}

def HoistPass : Pass<"weft-hoist", "mlir::ModuleOp"> {
  let summary = "Packs weights once for each version of them";
  let description = [{
    In a function `f` that neither computes gradients nor changes parameters, a packed parameter
    becomes a derived global. A new function `f.prepare` stores it, and `f` names that function in
    `weft.prepare`. Training packs in every step, since every step has new weights.
  }];
  let dependentDialects = ["mlir::func::FuncDialect"];
}

def FusePass : Pass<"weft-fuse", "mlir::func::FuncOp"> {
  let summary = "Groups all arithmetic into kernels";
  let description = [{
    Accepts prepared IR, and leaves only loads, stores, literals, renames and kernels. A product
    takes the maps that follow it as an epilogue. Other ops share a kernel when they can be cut
    along one leading dimension. Cheap broadcasts, such as dropout masks, are computed again in each
    kernel that reads them.
  }];
}

def CopyResultsPass : Pass<"weft-copy-results", "mlir::func::FuncOp"> {
  let summary = "Adds the copies that let kernels write results and globals in place";
  let description = [{
    Accepts fused IR. Afterwards every returned or stored value is a kernel's result with no other
    destination, and no kernel overwrites a global that is still to be read.
  }];
}

#endif
