#ifndef WEFT_FUSION_PASSES_TD
#define WEFT_FUSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ShareTablesPass : Pass<"weft-share-tables", "mlir::ModuleOp"> {
  let summary = "Makes a table over distances one that all examples and calls share";
  let description = [{
    Accepts the frontend's IR. It looks, in functions with no gradient, for a dimension `d` whose
    tensors are computed position by position and read only in bands by attention, and of which one
    is a matmul of weights and positions alone. `d.table` takes its place. That reaches `d.before`
    positions below 0 and `d.after` from 0, and both grow with the longest example so far. The
    matmul then depends on no example, so `weft-hoist` can move it out.
  }];
}

def NarrowPass : Pass<"weft-narrow", "mlir::ModuleOp"> {
  let summary = "Gives parameters and memories their stored types";
  let description = [{
    Accepts prepared IR. Each global takes its `weft.stored`, and so does what loads or stores it.
    No function may store a quantised one. A matmul that sums along the rows of quantised weights
    gets a `weft.quantize` for its other operand, if that depends on the call's inputs. Any other op
    reads such weights as the reals that they stand for.

    Weights stand for their product with their `weft.balance`, if they have one. Such a matmul
    multiplies its other operand by that instead, before it is quantised. A lookup of rows, and a
    matmul that sums across them, multiply their result.
  }];
}

def ChooseLayoutsPass : Pass<"weft-choose-layouts", "mlir::ModuleOp"> {
  let summary = "Puts last, around each contraction, a dimension that fills a vector";
  let description = [{
    Accepts prepared IR. If a matmul's columns or K elements have several dimensions, and the last is
    shorter than a vector, a longer one takes its place. A contraction that keeps the dimension which
    both factors end in has that last too. The elementwise ops and reductions around it follow.
    An input that the terms of a reduction read many times, across its rows, gets a transposed copy.
    Under a schedule of version 1 it does nothing, since those rules name the columns as they were.
  }];
  let options = [Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">];
}

def PackPass : Pass<"weft-pack", "mlir::func::FuncOp"> {
  let summary = "Lays out the RHS of each matmul in panels";
  let description = [{
    Accepts prepared IR. A matmul reads its RHS once for every few rows, so that operand
    gets a `weft.pack`, which all matmuls that read it the same way share. Keys, values and
    position tables are packed outside their attention kernel, once for all query blocks. A matmul
    that sums over the batch is left alone: its kernel packs both operands a K block at a time. A
    matmul with 2,048 K elements or more, and fewer columns, is kept apart from its epilogue, so
    that tiles can cut its sum. If a matmul's queries take several biases, the attention kernels add
    them, and the queries are stored once. Gathers that each pick a group from one matmul get a copy of
    it each, and share its packed weights.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">,
    Option<"vectors", "vectors", "int64_t", "2", "Vectors in the widest panel">,
    Option<"pairs", "pairs", "bool", "false", "Whether matmuls multiply pairs in bf16">];
}

def PadWindowsPass : Pass<"weft-pad-windows", "mlir::ModuleOp"> {
  let summary = "Gives the source of a convolution or a pooling a border of zeros";
  let description = [{
    Accepts prepared IR. A gather of overlapping windows over fixed dimensions, which reads zeros
    beyond the edges, then reads a padded copy and tests no position. So a matmul can read its
    patches where they lie.
  }];
}

def BoundKeysPass : Pass<"weft-bound-keys", "mlir::ModuleOp"> {
  let summary = "Tells each attention kernel which keys its query blocks can see";
  let description = [{
    Accepts prepared IR. A kernel whose mask relates queries to keys gets `keys`, and what
    [`weft.kernel`](ops.md#weftkernel) describes with them. Where the mask limits the distance to a
    key, those are two bounds, from formulas. Any other mask gives a table of the blocks that it may
    show, by interval arithmetic on the range of each side in each block. Only a part that this cannot
    follow is tested for all pairs.

    Without `lists`, and in a kernel with relative positions, the table is reduced to two bounds.
  }];
  let options = [Option<"lists", "lists", "bool", "false",
                        "Whether a kernel can visit a list of blocks, as a CPU's can">];
}

def HoistPass : Pass<"weft-hoist", "mlir::ModuleOp"> {
  let summary = "Does what depends only on weights once for each version of them";
  let description = [{
    In a function `f` that neither computes gradients nor changes parameters, a packed tensor or a
    matmul that depends on no example becomes a derived global. A new function `f.prepare` stores
    it, and `f` names that function in `weft.prepare`. Training packs in every step, since every
    step has new weights, but for the frozen base of an adapter.
  }];
  let dependentDialects = ["mlir::func::FuncDialect"];
}

def FusePass : Pass<"weft-fuse", "mlir::func::FuncOp"> {
  let summary = "Groups all arithmetic into kernels";
  let description = [{
    Accepts prepared IR, and leaves only loads, stores, literals, renames and kernels. A matmul
    takes the elementwise ops that follow it as an epilogue, and one that gives a sequence thousands
    of logits takes their softmax and loss too. Other ops share a kernel when they can be cut along
    one leading dimension. Cheap broadcasts, such as dropout masks, and the inner steps of an
    activation are computed again in each kernel that reads them. Each kernel gets its `kind`.

    With `indexes`, each reader of overlapping windows gathers them itself, a matmul too. A scatter
    of windows, and a gather that picks each row's group, share a kernel with their matmul.
  }];
  let options = [Option<"indexes", "indexes", "bool", "false",
                        "Whether a matmul's kernel can gather and scatter, as a CPU's can">];
}

def CopyResultsPass : Pass<"weft-copy-results", "mlir::func::FuncOp"> {
  let summary = "Adds the copies that let kernels write results and globals in place";
  let description = [{
    Accepts fused IR. Afterwards every returned or stored value is a kernel's result with no other
    destination, and no kernel overwrites a global that is still to be read.
  }];
  let options = [
    Option<"inPlace", "in-place", "bool", "true",
           "Whether an elementwise kernel may write the global that it reads">];
}

def SkipRowsPass : Pass<"weft-skip-rows", "mlir::ModuleOp"> {
  let summary = "Lets a step visit only the rows of an embedding table that its batch reads";
  let description = [{
    Accepts the result of `weft-copy-results`. If the gradient of a large table is only scattered,
    those kernels get a `weft.listing` of the kind `scattered`. The runtime then notes their rows,
    and clears only those. If every kernel of a function that reads this gradient changes nothing in
    a row of zeros, each gets one of the kind `touched`, and the runtime skips the other tiles.
  }];
}

#endif
