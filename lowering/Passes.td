#ifndef WEFT_LOWERING_PASSES_TD
#define WEFT_LOWERING_PASSES_TD

include "mlir/Pass/PassBase.td"

def SchedulePass : Pass<"weft-schedule", "mlir::ModuleOp"> {
  let summary = "Gives every kernel its default schedule";
  let description = [{
    Accepts fused IR, and adds the attributes that `lowering/Schedule/Schedule.h` describes. It runs
    the [templates](../reference/templates.md) for each kernel: the module's `weft.templates`, and
    Weft's own where that has none.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">,
    Option<"registers", "registers", "int64_t", "16", "Vector registers">,
    Option<"cacheBytes", "cache-bytes", "int64_t", "524288", "The cache that one core owns">,
    Option<"streamsOfPanel", "streams", "int64_t", "1",
           "The places at which a decode step reads each panel of a weight">,
    Option<"pairs", "pairs", "bool", "false", "Whether matmuls take K elements in pairs of bf16">];
}

def ScheduleWholePass : Pass<"weft-schedule-whole", "mlir::func::FuncOp"> {
  let summary = "Makes every kernel a single tile, for an autoscheduler to cut up";
  let description = [{
    Accepts fused IR that was not packed. It takes the place of `weft-schedule`.
  }];
}

def ExpandQuantizePass : Pass<"weft-expand-quantize", "mlir::ModuleOp"> {
  let summary = "Rounds activations with ordinary ops, for a target that multiplies no bytes";
  let description = [{
    Accepts prepared IR. Each `weft.quantize` becomes a maximum over its blocks and an elementwise op,
    which give the same reals in f32. Weights stay quantised, and matmuls widen them as they read them.
  }];
}

def UseLibraryPass : Pass<"weft-use-library", "mlir::func::FuncOp"> {
  let summary = "Marks the large matmuls that cuBLASLt is to compute";
  let description = [{
    Accepts prepared IR, in the place of `weft-pack`. A contraction gets `weft.library` if it is one
    matmul over all examples, as its tensors lie, with no side under 256. In bf16 each
    factor becomes a rounded copy, which all its matmuls share. A factor or a result whose rows may
    not be a multiple of 16 bytes gets a type with `pad`. That takes a copy only where a tensor enters
    or leaves the function.
  }];
  let options = [Option<"bf16", "bf16", "bool", "false", "Round the factors">];
}

def ScheduleGpuPass : Pass<"weft-schedule-gpu", "mlir::func::FuncOp"> {
  let summary = "Gives every kernel its default schedule for a GPU";
  let description = [{
    Accepts fused IR that was not packed, in the place of `weft-schedule`. A tile is a block of
    threads, and `lowering/Schedule/BlockSchedule.h` describes the attributes that it adds to those of a
    CPU. There are templates for matmuls, attention, scatters and everything else.
  }];
  let options = [
    Option<"mostInFlight", "most-in-flight", "int64_t", "16", "The most that loops are unrolled">,
    Option<"bf16", "bf16", "bool", "false", "Shared memory holds twice as many K elements">,
    Option<"attentionSide", "attention-side", "int64_t", "64",
           "The most queries, and keys, in one step of an attention">,
    Option<"sharedBytes", "shared-bytes", "int64_t", "101376",
           "The shared memory that an attention may count on">];
}

def RoundAttentionPass : Pass<"weft-round-attention", "mlir::func::FuncOp"> {
  let summary = "Stores in bf16 the matrices that an attention reads more than once";
  let description = [{
    Accepts prepared IR, ahead of `weft-bound-keys`. The matmuls of an attention kernel read rounded
    copies of the keys and values, and in a backward kernel of the queries and gradients too. Those
    can go to shared memory by asynchronous copies.
  }];
}

def RoundActivationsPass : Pass<"weft-round-activations", "mlir::func::FuncOp"> {
  let summary = "Stores in bf16 the activations that pass between kernels";
  let description = [{
    Accepts scheduled kernels. As autocast does, it rounds what only matmuls read, and what matmuls
    and attention give. Sums over tiles, a residual stream, logits and a function's results stay f32.
  }];
  let options = [Option<"rowMultiple", "row-multiple", "int64_t", "1",
                        "What the last dimension of a rounded tensor must be a multiple of">];
}

def RecomputePass : Pass<"weft-recompute", "mlir::func::FuncOp"> {
  let summary = "Lets the backward pass run forward kernels again, in place of keeping their results";
  let description = [{
    Accepts scheduled kernels. It repeats those with the hint `again`, and then as many others as the
    module's `weft.memory_budget` needs, each just before its first late reader. It takes first
    those that free the most for their work, at nominal sizes. A copy is the same compiled kernel, and
    so gives the same bits.

    Kernels in loops, and those that read a global which the function stores, are not repeated.
  }];
}

def CopyInLoopsPass : Pass<"weft-copy-in-loops", "mlir::func::FuncOp"> {
  let summary = "Adds the copies that let the kernels of a loop use its tensors where they lie";
  let description = [{
    Accepts scheduled kernels, and comes last. In a step, a kernel that goes example by example reads
    carries and tensors from outside in place, and writes the next carries and the rows of stacks. Any
    other kernel, such as a matmul over the examples of the step, gets copies. So do the last carries,
    and what all examples share.
  }];
  let options = [Option<"gpu", "gpu", "bool", "false", "Schedule the copies for a GPU">];
}

def StreamAttentionPass : Pass<"weft-stream-attention", "mlir::func::FuncOp"> {
  let summary = "Makes attention take its keys block by block, with an online softmax";
  let description = [{
    Accepts kernels that are scheduled for a GPU. An attention kernel gets `streamed` in its `weft.block`:
    its body
    then describes one step of a loop over blocks of keys, in which sums over keys add up.

    In a forward kernel the maximum of a row becomes a `weft.running_max`, and each sum of weights
    goes through a `weft.rescale`. A backward kernel has the maximum as an input, and becomes two:
    one keeps queries and passes over keys, and one keeps keys and passes over queries. The
    gradient of a small table of biases is scattered for each query, and then summed.

    A kernel whose scores depend on other keys than their own is left as it is, with a remark.
  }];
}

def ApplySumsPass : Pass<"weft-apply-sums", "mlir::ModuleOp"> {
  let summary = "Carries out the orders of sums in the module's schedule";
  let description = [{
    Accepts the frontend's IR, with the rules of a schedule in `weft.schedule`. A contraction or a
    factor that a `contract` directive names gets `weft.sum_order`. A loop gets its `weft.chunk`, and
    an attention its `weft.split`.

    This pass and the two below report a directive that they refuse, go on without it, and list it
    in `weft.refused`. The last of them fails if any was refused.
  }];
}

defvar ApplyOptions = [
  Option<"target", "target", "std::string", [{"avx2"}], "The name that a `for` must list">,
  Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">,
  Option<"pairs", "pairs", "bool", "false", "Whether matmuls take K elements in pairs of bf16">];

def ApplyTensorsPass : Pass<"weft-apply-tensors", "mlir::ModuleOp"> {
  let summary = "Carries out what the module's schedule says of layouts, packing and fusion";
  let description = [{
    Accepts prepared IR. It changes layouts, and leaves the hints of `dialect/Fusion/Hints.h`.
  }];
  let options = ApplyOptions;
}

def ApplyKernelsPass : Pass<"weft-apply-kernels", "mlir::ModuleOp"> {
  let summary = "Carries out the rest of the module's schedule, and names the kernels";
  let description = [{
    Accepts kernels with their default schedule, and changes its attributes. Each kernel's location
    gets the name by which a schedule knows it.
  }];
  let options = ApplyOptions;
}

def AssignSlotsPass : Pass<"weft-assign-slots", "mlir::func::FuncOp"> {
  let summary = "Lets the buffers of a host function share memory";
  let description = [{
    Accepts [host ops](ops.md#host), and gives each `host.alloc` the vacant slot that fits it best.
    A slot is vacant after its tenant's last use, or after the loop which holds that.

    Buffers whose size is computed have slots of their own, which grow at each `host.subset`. So one
    that is in use there takes no other tenant before the next.
  }];
  let options = [Option<"arena", "arena", "bool", "false",
                        "Whether the other buffers get a slot each, which a CPU's engine places by its size in the call">];
}

#endif
