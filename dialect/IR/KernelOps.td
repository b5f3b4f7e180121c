#ifndef WEFT_KERNEL_OPS_TD
#define WEFT_KERNEL_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_KernelOp : Weft_Op<"kernel", [
    RecursiveMemoryEffects, IsolatedFromAbove, SingleBlock, AttrSizedOperandSegments,
    Weft_Batching, Weft_RegionGradient,
    Weft_UsesFrame]> {
  let summary = "Ops that run as one kernel, whose inner tensors are never stored whole";
  let description = [{
    `outputs = body(inputs)`. The gradient of a kernel is another kernel, which computes again what
    it needs of the first.

    `strip` marks an attention kernel, and names the query dimension that it walks in blocks.

    With `keys`, a query block computes only some of that dimension: a range, or some blocks. For
    each query, `first_key` is the first key that it or a later one sees, and `end_key` the end of
    those that it or an earlier one sees. `blocks` says, for each block of 32 queries and each of 32
    keys, whether one may see the other. The body takes none of these.

    Fusion gives each kernel a `kind`, by which every target schedules it.

    | Kind | The body holds |
    | --- | --- |
    | `attention` | Anything, under a `strip` |
    | `matmul` | A matmul, and the elementwise ops around it |
    | `matmul_rows` | A matmul, and reductions or gathers of its rows, or the matmuls that give its LHS |
    | `library` | A contraction that a library computes |
    | `pack`, `scatter` | That op, which gives its result |
    | `plain` | Anything else |

    1. The body's arguments have the inputs' types, and it yields the outputs' types.
    2. The body holds only `weft` ops.
    3. `keys` needs a `strip`, and either two bounds that run over it alone or `blocks` over two
       dimensions, `batch` aside.
    4. The body holds what its kind says.

    ```mlir
    func.func @total(%x: !weft.tensor<f32, [seq]>) {
      %y = weft.kernel(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []> {
      ^bb0(%in: !weft.tensor<f32, [seq]>):
        %sum = weft.reduce sum %in : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
        weft.yield %sum : !weft.tensor<f32, []>
      }
      return
    }
    ```

    Lives from the outlining of attention, and from fusion, to lowering.
  }];
  let arguments = (ins Variadic<Weft_TensorType>:$inputs, Optional<Weft_IntTensor>:$first_key,
                       Optional<Weft_IntTensor>:$end_key, Optional<Weft_BoolTensor>:$blocks,
                       OptionalAttr<Weft_DimAttr>:$strip, OptionalAttr<Weft_DimAttr>:$keys,
                       OptionalAttr<Weft_KernelKind>:$kind);
  let results = (outs Variadic<Weft_TensorType>:$outputs);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    `(` $inputs `)` (`strip` custom<Dim>($strip)^)?
    (`keys` custom<Dim>($keys)^)? (`from` $first_key^ `to` $end_key)? (`in` $blocks^)?
    (`kind` $kind^)? attr-dict `:`
    functional-type(operands, $outputs) $bodyRegion
  }];
  let builders = [OpBuilder<
      (ins "mlir::TypeRange":$outputs, "mlir::ValueRange":$inputs, CArg<"DimAttr", "{}">:$strip),
      [{
        build($_builder, $_state, outputs, inputs, nullptr, nullptr, nullptr, strip, nullptr,
              nullptr);
      }]>];
  let extraClassDeclaration = [{
    /// The queries, and the keys, behind one element of `blocks`.
    static constexpr int64_t kMaskBlock = 32;
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let hasCanonicalizer = 1;
}

def Weft_PackOp : Weft_Op<"pack", [Pure, Weft_Finite, Weft_Reference<>]> {
  let summary = "The same elements in panels, as a matmul's inner loop reads them";
  let description = [{
    `result[...] = input[...]`. The result's type describes the panels.

    1. The result is packed.
    2. The result has the input's dimensions.

    ```mlir
    func.func @panels(%w: !weft.tensor<f32, [width=4, inner=40]>) {
      %packed = weft.pack %w : (!weft.tensor<f32, [width=4, inner=40]>)
          -> !weft.tensor<f32, [width=4, inner=40], panel 16 depth 1>
      return
    }
    ```

    Lives from packing, before fusion, to lowering.
  }];
  let arguments = (ins Weft_RealTensor:$input);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

def Weft_QuantizeOp : Weft_Op<"quantize", [
    Pure, Weft_Indexing<["movesAlong", "isBlockwise"]>, Weft_Reference<>]> {
  let summary = "Activations as bytes, for a matmul with quantised weights";
  let description = [{
    Each row of the result's storage is cut into blocks of 192. With `peak` the largest magnitude in
    an element's block, `result = round(input * (127 / peak)) * (peak / 127)`. A block with an
    element that is not finite is all NaN.

    A contraction of this with quantised weights is an ordinary one. A CPU sums each block in
    integers, which is exact.

    1. The result is `i8 blockwise` along its last dimensions, and not in panels.
    2. The result has the input's dimensions.

    ```mlir
    func.func @bytes(%x: !weft.tensor<f32, [seq, width=96]>) {
      %rounded = weft.quantize %x : (!weft.tensor<f32, [seq, width=96]>)
          -> !weft.tensor<f32, [seq, width=96], i8 blockwise along [-1]>
      return
    }
    ```

    Lives from `weft-narrow` to lowering.
  }];
  let arguments = (ins Weft_RealTensor:$input);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

def Weft_RunningMaxOp : Weft_Op<"running_max", [Pure, AllTypesMatch<["input", "before", "after"]>]> {
  let summary = "The maximum over the blocks of keys that a kernel has taken so far";
  let description = [{
    In a kernel that takes its keys block by block, `input` is a maximum within one block. `after`
    is the maximum over this block and all earlier ones, and `before` that over the earlier ones
    alone, which at first is minus infinity. Once the last block is done, `after` is over all keys.

    1. Both results have the input's type.

    ```mlir
    func.func @peaks(%of_block: !weft.tensor<f32, [seq]>) {
      %before, %after = weft.running_max %of_block : !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from `weft-stream-attention` to lowering.
  }];
  let arguments = (ins Weft_RealTensor:$input);
  let results = (outs Weft_RealTensor:$before, Weft_RealTensor:$after);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input))";
}

def Weft_RescaleOp : Weft_Op<"rescale", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "A sum over blocks of keys, whose earlier terms are corrected at each block";
  let description = [{
    In a kernel that takes its keys block by block, `result = factor * result + sum` at each block,
    starting from 0. A factor of 0 drops the earlier terms, even if they are not finite.

    1. The result has the sum's type.
    2. The factor has no dimension that the sum lacks.

    ```mlir
    func.func @corrected(%sum: !weft.tensor<f32, [seq, depth=4]>, %factor: !weft.tensor<f32, [seq]>) {
      %total = weft.rescale %sum by %factor
          : !weft.tensor<f32, [seq, depth=4]>, !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from `weft-stream-attention` to lowering.
  }];
  let arguments = (ins Weft_RealTensor:$sum, Weft_RealTensor:$factor);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $sum `by` $factor attr-dict `:` qualified(type($sum)) `,` qualified(type($factor))
  }];
  let hasVerifier = 1;
}

#endif
