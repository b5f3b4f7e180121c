#ifndef WEFT_TRANSFORMS_PASSES_TD
#define WEFT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Weft_Pass<string name> : Pass<"weft-" # name, "mlir::ModuleOp"> {
  let dependentDialects = ["weft::WeftDialect"];
}

def Recognize : Weft_Pass<"recognize"> {
  let summary = "Finds attentions, matmuls, look-ups and strides that are spelled out";
  let description = [{
    Accepts the frontend's IR. The interpreter runs without it.

    - A softmax over keys whose weights only weigh values becomes a `weft.attention`. It may be
      exponentials over their sum, under any shift and masks, with the sum before or after the values.
      A mask, or a fill of -1e9 or less, becomes its `where` if each query is sure to see itself.
    - A sum of a product that is larger than either factor becomes a contraction.
    - A product with `index == dim`, over more than 32 positions, becomes a gather or a scatter.
    - A stride over the result of a contraction moves to its factors.
  }];
}

def DeriveMessages : Weft_Pass<"derive-messages"> {
  let summary = "Turns variables, factors and messages into contractions, gathers and scatters";
  let description = [{
    Runs on the frontend's IR. A score that is itself a contraction is taken apart, so that
    its pieces are ordered with the beliefs. Where a table's index or a mask is a piecewise-constant
    function of the distance between two dimensions, the factor is cut at each step if that is
    cheaper: one distance becomes a diagonal, a few a band, and the rest a masked contraction. Any
    other index becomes a one-hot factor if that is cheaper than gathering. A mask that hides only
    bands becomes the whole sum less those bands, if that is less than half the work.

    Each piece gets one tree of contractions, the cheapest for its expected score, and every message
    is a derivative of that tree. Messages that see the same beliefs therefore share contractions.

    A piece at distances of `n` or more has no pairs in the first or last `n` positions of an
    example. If it is costly enough to repay the copies, it runs over a shorter dimension.

    A score that may not be finite is cleared where a mask hides it.

    Fails at a factor that may use one variable twice at the same site.
  }];
  let options = [Option<"copyCost", "copy-cost", "double", "8",
                        "How many multiplications the copy of an element is worth">];
}

def Simplify : Weft_Pass<"simplify"> {
  let summary = "Removes dead, repeated and trivial work, and merges elementwise ops";
  let description = [{
    Accepts any IR. It runs the folders and the dialect's canonicalisation patterns on MLIR's greedy
    driver, in turn with MLIR's CSE, until nothing changes. Constants, sizes of fixed dimensions and
    broadcasts fold into the elementwise ops that read them, and each of those is computed over its
    inputs' dimensions alone. Beyond what `--canonicalize` does, a real division by a power of 2
    becomes a multiplication, as do a small power and the division of a softmax's scores by any constant.

    An elementwise op whose only user is another of the same dimensions merges into it. So does a
    smaller one that yields integers or booleans, unless it reads the positions or size of a
    per-example dimension outside an attention kernel: the larger op could then no longer run as
    flat rows.
  }];
  let options = [
    Option<"mergeMaps", "merge", "bool", "true", "Merge elementwise ops into their only user">];
}

def ExpandMemory : Weft_Pass<"expand-memory"> {
  let summary = "Turns recall into a load, and remember into gathers and a store";
  let description = [{
    Declares `past.next`, which `follows` it, once for each memory dimension `past`. All memories
    over one dimension must therefore grow alike.
  }];
}

def SplitDecoding : Weft_Pass<"split-decoding"> {
  let summary = "Splits the softmax of an attention that has few queries and many keys";
  let description = [{
    It takes attentions in functions without a gradient, as their `weft.split` says. One kernel
    weighs each block of keys where it lies, as flash decoding does, and another combines the blocks.
    With a limit on the queries, each example takes this form or the attention's own. The other has
    no blocks, or gets a `weft.when`.

    By default, attention over a KV cache has this form for one query, with blocks of 64 and no
    matmul. Attention to another dimension than that of its queries has it for up to 64 queries and
    at least 256 keys, with blocks of 128.
  }];
}

def ExpandEarly : Weft_Pass<"expand-early"> {
  let summary = "Expands the ops that autodiff need not see whole";
  let description = [{
    Asks each op with `ExpandOpInterface` for its replacement, unless it waits for autodiff. These
    are joins, permutation masks and two-stream attention; [ops.md](ops.md) says what each becomes.
  }];
}

def ExpandGrad : Weft_Pass<"expand-grad"> {
  let summary = "Turns each `weft.grad` into a backward pass of ordinary ops";
  let description = [{
    Runs after `weft-expand-early`, and before anything is merged. Its ops can be differentiated
    again. An attention on the way becomes a softmax and a contraction, and so stores its weights.
    Leaves no `weft.watch`.

    Fails at a `weft.across` on the way.
  }];
}

def ChunkLoops : Weft_Pass<"chunk-loops"> {
  let summary = "Runs linear recurrences in chunks, as matmuls";
  let description = [{
    Accepts IR that is not yet simplified. It takes a loop whose carries are all of the form
    `decay * carry + update`, and are read only by contractions, where nothing else depends on a carry.
    Within a chunk, each step then reads the earlier updates as attention would, and a loop over the chunks
    passes the carries on. Decays are multiplied out, so they may be 0 or negative. None may run over a
    dimension that a reader sums.

    A loop's `weft.chunk` gives the steps in a chunk. Without one it is 64, if an update is an outer
    product and the function is no decode step.
  }];
}

def HoistFromLoops : Weft_Pass<"hoist-from-loops"> {
  let summary = "Does for all steps at once what need not be done step by step";
  let description = [{
    Runs before and after autodiff.

    - A matmul by weights that depends on no carry runs before the loop.
    - A carry that only adds up scatters, or matmuls that are larger than their operands, becomes one such
      op after the loop, on stacks of the operands. That covers the gradients of slices and of weights.
    - One that adds up sums over the batch keeps a sum for each example instead.
    - A slice or a position is not stacked again.
  }];
}

def OrderContractions : Weft_Pass<"order-contractions"> {
  let summary = "Turns contractions into the cheapest tree of two-factor ones";
  let description = [{
    The search is exact for up to 8 factors and greedy above, with nominal sizes for dimensions
    that are not fixed. A contraction is reassociated with its only user when that halves the cost.
    Every contraction left has two factors and sums over dimensions that both have.
  }];
}

def OutlineAttention : Weft_Pass<"outline-attention"> {
  let summary = "Turns each attention into a kernel that holds all its query-by-key work";
  let description = [{
    The kernel's `strip` is the query dimension. Cloned into it are the ops behind the scores, mask
    and dropout that run over both queries and keys, the contractions that those gather from (unless
    from a small table), and index arithmetic. Their layout becomes `[..., strip, key]`, with the
    gathered dimension in place of the key where they have none. A query-by-key tensor that must
    come from outside gets a remark. Attention with a single query needs no kernel. Values that
    may not be finite are cleared where the mask hides them from all queries.

    Any other work on all pairs of two sequences gets such a kernel too, if it starts with a
    contraction, weighs values, and leaves only rows: attention by a sigmoid, for example.
  }];
}

def Batch : Weft_Pass<"batch"> {
  let summary = "Adds `batch` to every tensor that differs between examples";
  let description = [{
    A function is batched if it has a caller's input or an example key, or touches a memory or a
    per-example dimension. In a decode loop, each example also has its own step and options. Only
    types change, except that results are broadcast to have `batch`, and so are the scores in a
    batched attention.
  }];
}

def AddBackward : Weft_Pass<"add-backward"> {
  let summary = "Gives each entry a backward pass, for a caller with an objective of its own";
  let description = [{
    Runs on the frontend's IR, for `--backward`. `ENTRY.backward` is a copy of the entry that also
    takes a `weft.seed` named `gradient/RESULT` for each real result, and is marked `weft.differentiate` with no name.
    Every parameter gets a gradient.
  }];
}

def Autodiff : Weft_Pass<"autodiff"> {
  let summary = "Stores the gradient of every parameter, in functions marked `weft.differentiate`";
  let description = [{
    Runs after `weft-batch`, with joins and attention expanded. The objective is the mean of all
    elements of the named result. A gradient has the type of its primal, and is stored as soon as it
    is complete. The gradient of a kernel is one kernel that computes its forward values again.
    A parameter that the objective does not reach gets no store, and its gradient stays 0. Leaves no
    `weft.stop_gradient`.

    If a kernel's result is an average by a softmax, the softmax is expanded, and the kernel also
    gives each row's maximum and the reciprocal of its sum. With those and the average, its gradient
    reduces no row again.

    If the mark names no result, the arguments with `weft.seed` start the backward pass, and the
    function's results become the gradients by its real inputs.

    Kinks follow PyTorch: a tie shares the gradient equally, and at either end of a clamp it goes to
    the clamped value.

    What a select, a softmax's mask or a subset hides has a gradient of 0, which stays 0 through
    slopes that are not finite. The guards for that are left out where intervals prove them idle.
  }];
}

def ExpandLate : Weft_Pass<"expand-late"> {
  let summary = "Expands all ops that are left into core ops";
  let description = [{
    Runs after autodiff, and leaves no op with `ExpandOpInterface`. That covers random draws, and
    the ops with a gradient of their own, such as softmax.
  }];
}

def GroupMatmuls : Weft_Pass<"group-matmuls"> {
  let summary = "Turns matmuls by weights that each row chooses into ones that can be grouped";
  let description = [{
    Runs after autodiff. A contraction with gathered matrices, up to 1,024 of them, becomes one with
    all of those, of which a gather picks each row's. Its weight gradient becomes a contraction with
    zeros for the other matrices. A CPU [computes neither](../internals/architecture.md#listed-positions)
    what is not picked nor what is zero. The interpreter runs without it.
  }];
}

def ScatterToGather : Weft_Pass<"scatter-to-gather"> {
  let summary = "Turns scatters into gathers or selects where their index allows";
  let description = [{
    An index that moves by one along a summed dimension is solved for that dimension, which covers
    shifts and slices, of a grid too. A scatter that sums nothing, or whose target is a small table, compares the
    index with each position. Others, such as an embedding's gradient, stay.

    The gradient of a convolution by its input becomes a convolution, or with a stride stays.
  }];
}

def SliceBeforeContract : Weft_Pass<"slice-before-contract"> {
  let summary = "Slices a contraction's factor instead of its result";
  let description = [{
    Applies when a slice is the only user of a contraction, or of a sum of contractions, as in the
    gradient of a join with memory. The rows that the slice drops are then never computed.
  }];
}

def HoistSubsets : Weft_Pass<"hoist-subsets"> {
  let summary = "Chooses each subset as early as its condition allows";
  let description = [{
    The host waits for a device at each `weft.subset`, so those that need only inputs should come
    first, and those of one router together. The integer ops behind a condition move with it, as do
    all ops that only conditions need. The stage of those gets `.select` after its name, so that a
    schedule's other names do not depend on them.
  }];
}

#endif
