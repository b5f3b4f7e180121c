#ifndef WEFT_CORE_OPS_TD
#define WEFT_CORE_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_ConstantOp : Weft_Op<"constant", [
    Pure, ConstantLike, Weft_Indexing<>, Weft_Range, Weft_Reference<>]> {
  let summary = "A tensor whose elements are all one number";
  let description = [{
    `result[...] = value`.

    1. `value` has the result's element type.

    ```mlir
    func.func @half() {
      %half = weft.constant 0.5 : f32 -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Weft_LiteralOp : Weft_Op<"literal", [Pure, Weft_Finite, Weft_Reference<>]> {
  let summary = "An integer that kernels read as data, so that its value does not tell them apart";
  let description = [{
    `result = value`. Layers that differ only in such a number, as dropout sites do, share a kernel.

    1. The result is a scalar.

    ```mlir
    func.func @site() {
      %site = weft.literal 7 : !weft.tensor<i32, []>
      return
    }
    ```

    Lives from the expansion of `weft.random` to lowering.
  }];
  let arguments = (ins I32Attr:$value);
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Weft_IotaOp : Weft_Op<"iota", [
    Pure, Weft_Indexing<["getAddressedDims"]>, Weft_Range, Weft_Reference<>]> {
  let summary = "The positions of the result's last dimension, from 0";
  let description = [{
    `result[..., d] = d`.

    1. The result has a dimension.

    ```mlir
    func.func @positions() {
      %positions = weft.iota : !weft.tensor<i32, [seq]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let extraClassDeclaration = [{ DimAttr getDim() { return getType().getDims().back(); } }];
  let hasVerifier = 1;
}

def Weft_SizeOp : Weft_Op<"size", [
    Pure, Weft_Indexing<["getAddressedDims"]>, Weft_Range, Weft_Reference<>]> {
  let summary = "The size of a dimension";
  let description = [{
    `result = size(dim)`, for each example if the result has `batch`.

    1. The result has no dimension other than `batch`.

    ```mlir
    func.func @length() {
      %length = weft.size seq : !weft.tensor<i32, []>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_DimAttr:$dim);
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "custom<Dim>($dim) attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Weft_MapOp : Weft_Op<"map", [
    Pure, IsolatedFromAbove, SingleBlock, Weft_Indexing<>, Weft_Gradient<["hides"]>,
    Weft_Reference<>]> {
  let summary = "Applies scalar arithmetic to every element";
  let description = [{
    `result[...] = body(inputs[0][...], ...)`. The body takes one element of each input and yields
    one of the result, which may have more dimensions than the inputs, so the op also broadcasts and
    transposes.

    1. The result has every dimension of every input.
    2. The body's arguments and its one result have the element types of the inputs and the result.
    3. The body computes on `f32`, `i32` and `i1` only. From `arith` it may hold constant, addf,
       subf, mulf, divf, negf, maximumf, minimumf, addi, subi, muli (these three wrap), floordivsi,
       maxsi, minsi, andi, ori, xori, shrui, cmpf (ordered, and une), cmpi (signed), select, sitofp,
       uitofp, extui (of i1) and fptosi; from `math`, exp, log, sqrt, rsqrt, sin, cos, tanh, erf,
       powf, absf, clampf and floor.

    ```mlir
    func.func @add_bias(%x: !weft.tensor<f32, [seq, width=4]>,
                        %bias: !weft.tensor<f32, [width=4]>) {
      %y = weft.map(%x, %bias) : (!weft.tensor<f32, [seq, width=4]>, !weft.tensor<f32, [width=4]>)
          -> !weft.tensor<f32, [seq, width=4]> {
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %b : f32
        weft.yield %sum : f32
      }
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Variadic<Weft_TensorType>:$inputs);
  let results = (outs Weft_TensorType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "`(` $inputs `)` attr-dict `:` functional-type($inputs, $result) $bodyRegion";
  let hasRegionVerifier = 1;
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Weft_YieldOp : Weft_Op<"yield", [Pure, Terminator, ParentOneOf<["MapOp", "KernelOp"]>]> {
  let summary = "Ends a body with its results";
  let description = [{
    The values are one element of an elementwise op's result, or a kernel's outputs.

    1. It is the last op of a `weft.map` or a `weft.kernel`, which checks the values' types.

    ```mlir
    func.func @broadcast(%x: !weft.tensor<f32, []>) {
      %y = weft.map(%x) : (!weft.tensor<f32, []>) -> !weft.tensor<f32, [seq]> {
      ^bb0(%element: f32):
        weft.yield %element : f32
      }
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Weft_ReduceOp : Weft_Op<"reduce", [
    Pure, Weft_Indexing<["getIterationDims"]>, Weft_Gradient<>, Weft_Range,
    Weft_Reference<["getInitialElement"]>]> {
  let summary = "Combines elements along the dimensions that the result lacks";
  let description = [{
    `result[kept] = sum, max or min over the others of input[...]`. Over no elements a sum is 0, a
    maximum is the lowest finite value and a minimum the highest. Any NaN gives NaN.

    1. The result has the input's element type, which for a sum is not `i1`.
    2. The input has every dimension of the result.
    3. A result that drops `batch` has no per-example dimension.

    ```mlir
    func.func @largest(%x: !weft.tensor<f32, [seq, width=4]>) {
      %y = weft.reduce max %x : (!weft.tensor<f32, [seq, width=4]>) -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_Reduction:$kind, Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Weft_ContractOp : Weft_Op<"contract", [
    Pure, Weft_Indexing<["getIterationDims"]>, Weft_Gradient<>, Weft_Range, Weft_Reference<>]> {
  let summary = "Multiplies two or more tensors and sums over the dimensions that the result lacks";
  let description = [{
    `result[kept] = sum over the others of factors[0][...] * factors[1][...] * ...`.

    1. There are at least two factors.
    2. Some factor has each dimension of the result.
    3. A result that drops `batch` has no per-example dimension.

    ```mlir
    func.func @project(%x: !weft.tensor<f32, [seq, width=4]>,
                       %w: !weft.tensor<f32, [width=4, inner=8]>) {
      %y = weft.contract %x, %w
          : (!weft.tensor<f32, [seq, width=4]>, !weft.tensor<f32, [width=4, inner=8]>)
          -> !weft.tensor<f32, [seq, inner=8]>
      return
    }
    ```

    Lives from the frontend to lowering; once contractions are ordered it has two factors.
  }];
  let arguments = (ins Variadic<Weft_RealTensor>:$factors);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$factors attr-dict `:` functional-type($factors, $result)";
  let hasVerifier = 1;
}

def Weft_GatherOp : Weft_Op<"gather", [
    Pure, Weft_Indexing<["getAddressedDims", "movesAlong"]>, Weft_Gradient<["hides"]>,
    Weft_Range, Weft_Reference<>]> {
  let summary = "Reads a tensor at computed positions";
  let description = [{
    `result[...] = source[dims[0]: indices[0][...], ...]`. Whoever builds the op proves the indices
    in range, or sets `or_zero`, which reads 0 outside.

    1. There is one index for each of `dims`, which differ from each other and from `batch`.
    2. The source has all of `dims`.
    3. The result has the source's other dimensions and those of the indices; a name that both have
       is one dimension.
    4. The result has the source's element type.

    ```mlir
    func.func @embed(%table: !weft.tensor<f32, [vocab=9, width=4]>,
                     %tokens: !weft.tensor<i32, [seq]>) {
      %rows = weft.gather %table [vocab=9] at %tokens
          : (!weft.tensor<f32, [vocab=9, width=4]>, !weft.tensor<i32, [seq]>)
          -> !weft.tensor<f32, [seq, width=4]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_TensorType:$source, Weft_DimArrayAttr:$dims,
                       Variadic<Weft_IntTensor>:$indices, UnitAttr:$or_zero);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = [{
    $source custom<Dims>($dims) `at` $indices (`or_zero` $or_zero^)? attr-dict `:`
    functional-type(operands, $result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Weft_ScatterAddOp : Weft_Op<"scatter_add", [
    Pure, Weft_Indexing<["getIterationDims", "getReducedDims", "getAddressedDims", "movesAlong",
                   "isBlockwise"]>,
    Weft_Gradient<>, Weft_Finite, Weft_Reference<>]> {
  let summary = "Adds elements into zeros at computed positions: the transpose of a gather";
  let description = [{
    `result[dims[0]: indices[0][...], ...] += updates[...]`, for every position of the updates and
    the indices. Positions out of range are dropped.

    1. There is one index for each of `dims`, which differ from each other and from `batch`.
    2. The result has all of `dims`.
    3. The updates or an index has each other dimension of the result.
    4. A result that drops `batch` has no per-example dimension.

    ```mlir
    func.func @histogram(%weights: !weft.tensor<f32, [seq]>, %tokens: !weft.tensor<i32, [seq]>) {
      %totals = weft.scatter_add %weights [vocab=9] at %tokens
          : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [seq]>) -> !weft.tensor<f32, [vocab=9]>
      return
    }
    ```

    Lives from the derivation of messages, and from autodiff, to lowering, unless it becomes a
    gather.
  }];
  let arguments = (ins Weft_RealTensor:$updates, Weft_DimArrayAttr:$dims,
                       Variadic<Weft_IntTensor>:$indices);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $updates custom<Dims>($dims) `at` $indices attr-dict `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_RenameOp : Weft_Op<"rename", [
    Pure, Weft_Indexing<["movesAlong", "isBlockwise"]>, Weft_Gradient<>, Weft_Range,
    Weft_Reference<>]> {
  let summary = "The same elements in the same layout, under other names of equal size";
  let description = [{
    `result[i, j, ...] = input[i, j, ...]`. This is the one op that pairs dimensions by position,
    `batch` aside. It may also pair `batch` with `examples.all`.

    1. The result has the input's element type and, `batch` aside, its rank.
    2. Paired dimensions have the same fixed size, are both learned or are both per-example.

    ```mlir
    func.func @as_keys(%x: !weft.tensor<f32, [seq]>) {
      %y = weft.rename %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq$1]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let extraClassDeclaration = [{
    /// Whether it pairs `batch` with the examples.
    bool regroups();
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Weft_JoinOp : Weft_Op<"join", [Pure, Weft_Expand<>, Weft_Finite, Weft_Reference<>]> {
  let summary = "Lays tensors end to end along a dimension";
  let description = [{
    `result[dim: start(i) + p, ...] = pieces[i][parts[i]: p, ...]`, where `start(i)` is the total
    size of the earlier parts. A piece may lack any dimension of the result, its part included, and
    is then broadcast.

    1. There is one part for each piece, and at least one piece.
    2. The result has `dim`, and the pieces' element type.
    3. Apart from its part, a piece has only the result's dimensions other than `dim`.
    4. If all sizes are fixed, the parts' add up to that of `dim`.

    ```mlir
    func.func @context(%old: !weft.tensor<f32, [past]>, %new: !weft.tensor<f32, [seq]>) {
      %all = weft.join key of [past, seq] %old, %new
          : (!weft.tensor<f32, [past]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
      return
    }
    ```

    Lives from the frontend until it is expanded, before batching. A piece that runs over its part
    is then gathered, with zeros elsewhere, and added. One that is broadcast is selected by position.
  }];
  let arguments = (ins Weft_DimAttr:$dim, Weft_DimArrayAttr:$parts,
                       Variadic<Weft_TensorType>:$pieces);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = [{
    custom<Dim>($dim) `of` custom<Dims>($parts) $pieces attr-dict `:`
    functional-type($pieces, $result)
  }];
  let hasVerifier = 1;
}

def Weft_SoftmaxOp : Weft_Op<"softmax", [
    Pure, Weft_Indexing<["isBlockwise", "keepsLayoutOfInput"]>, Weft_Batching,
    Weft_Gradient<["hides"]>, Weft_Expand<>, Weft_Range, Weft_Reference<>]> {
  let summary = "Normalised exponentials along a dimension, over the visible elements";
  let description = [{
    `result = exp(input) / sum over the visible positions of dim of exp(input)`. Hidden elements
    give 0. A row with none visible is all 0 and has no gradient. If the largest visible element
    of a row is not finite, all its visible elements give NaN.

    1. The input has `dim`.
    2. The result has the dimensions of the input and of `visible`.

    ```mlir
    func.func @weights(%x: !weft.tensor<f32, [seq]>, %visible: !weft.tensor<i1, [seq]>) {
      %y = weft.softmax %x over seq where %visible
          : (!weft.tensor<f32, [seq]>, !weft.tensor<i1, [seq]>) -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until it is expanded, after autodiff. Hidden elements are then marked
    with the lowest finite value, so the mask is evaluated once. A visible element of just that
    value moves up by one place.
  }];
  let arguments = (ins Weft_RealTensor:$input, Weft_DimAttr:$dim,
                       Optional<Weft_BoolTensor>:$visible);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $input `over` custom<Dim>($dim) (`where` $visible^)? attr-dict `:`
    functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_LogSumExpOp : Weft_Op<"logsumexp", [
    Pure, Weft_Indexing<["getIterationDims"]>, Weft_Gradient<["hides"]>, Weft_Expand<>, Weft_Range,
    Weft_Reference<>]> {
  let summary = "The logarithm of a sum of exponentials, along the dimensions that the result lacks";
  let description = [{
    `result[kept] = log(sum over the visible others of exp(input[...]))`, without overflow. With
    nothing visible it is minus infinity. A hidden element has no effect, and a gradient of 0.

    1. The input or `visible` has each dimension of the result.
    2. It does not reduce `batch`.

    ```mlir
    func.func @log_partition(%x: !weft.tensor<f32, [seq]>, %visible: !weft.tensor<i1, [seq]>) {
      %z = weft.logsumexp %x where %visible
          : (!weft.tensor<f32, [seq]>, !weft.tensor<i1, [seq]>) -> !weft.tensor<f32, []>
      return
    }
    ```

    Lives from the frontend until it is expanded, after autodiff.
  }];
  let arguments = (ins Weft_RealTensor:$input, Optional<Weft_BoolTensor>:$visible);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $input (`where` $visible^)? attr-dict `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_RandomOp : Weft_Op<"random", [
    Pure, Weft_Indexing<>, Weft_Expand<["expandsLate"]>, Weft_Range, Weft_Reference<>]> {
  let summary = "Uniform numbers in [0, 1), a pure function of key, site and position";
  let description = [{
    With wrapping 32-bit arithmetic, an element is `(mix(mix(key ^ site) + sum over d of position[d]
    * stride(d)) >> 8) / 2^24`. `stride(d)` is an odd hash of the dimension's name, and `batch`
    takes no part: each example has its own key. No layout or schedule changes a draw.
    `dialect/IR/Random.h` defines `mix` and `stride`.

    1. The result has every dimension of the key.

    ```mlir
    func.func @noise(%key: !weft.tensor<i32, []>) {
      %u = weft.random %key site 3 : (!weft.tensor<i32, []>) -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until it is expanded into integer arithmetic, after autodiff. One small
    elementwise op holds the counter of each row, and a second adds the fixed dimensions and mixes.
    The site is a `weft.literal` outside all kernels, so that it does not tell layers apart.
  }];
  let arguments = (ins Weft_IntTensor:$key, I32Attr:$site);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$key `site` $site attr-dict `:` functional-type($key, $result)";
  let hasVerifier = 1;
}

def Weft_StopGradientOp : Weft_Op<"stop_gradient", [
    Pure, AllTypesMatch<["input", "result"]>, Weft_Indexing<["keepsLayoutOfInput"]>,
    Weft_StopsGradient, Weft_Range, Weft_UsesFrame]> {
  let summary = "Its input, as a constant for autodiff";
  let description = [{
    `result = input`, and no gradient flows back.

    1. The result has the input's type.

    ```mlir
    func.func @frozen(%x: !weft.tensor<f32, [seq]>) {
      %y = weft.stop_gradient %x : !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until autodiff.
  }];
  let arguments = (ins Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($result))";
}

def Weft_WatchOp : Weft_Op<"watch", [
    Pure, AllTypesMatch<["input", "result"]>, Weft_Gradient<>, Weft_Finite]> {
  let summary = "Its input, as something to differentiate by";
  let description = [{
    `result = input`. No pass looks through it, so whatever reads the result goes on doing so.

    1. The result has the input's type.

    ```mlir
    func.func @watched(%x: !weft.tensor<f32, [seq]>) {
      %y = weft.watch %x : !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until `weft-expand-grad`.
  }];
  let arguments = (ins Weft_RealTensor:$input);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($result))";
}

def Weft_GradOp : Weft_Op<"grad", [Pure, AllTypesMatch<["by", "result"]>]> {
  let summary = "The derivative of the sum of one tensor's elements by another tensor";
  let description = [{
    It follows the ops between the two. In a loop's body, the carries count as given.

    1. The result has the type of `by`.

    ```mlir
    func.func @ones(%x: !weft.tensor<f32, [seq]>) {
      %watched = weft.watch %x : !weft.tensor<f32, [seq]>
      %g = weft.grad %watched by %watched
        : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until `weft-expand-grad`.
  }];
  let arguments = (ins Weft_RealTensor:$of, Weft_RealTensor:$by);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$of `by` $by attr-dict `:` functional-type(operands, $result)";
}

def Weft_AcrossOp : Weft_Op<"across", [Pure, Weft_Batching, Weft_Finite]> {
  let summary = "A tensor as every example of the batch has it";
  let description = [{
    `result[examples.all: e, ...]` is the input of example `e`. The dimension `examples.all=?` has the
    size of the call's batch.

    1. The result has that dimension first, and then the input's.
    2. The input has no per-example dimension.

    ```mlir
    func.func @keys(%x: !weft.tensor<f32, [width=4]>) {
      %all = weft.across %x
        : (!weft.tensor<f32, [width=4]>) -> !weft.tensor<f32, [examples.all=?, width=4]>
      return
    }
    ```

    Lives from the frontend until batching, where it becomes a `weft.rename` of `batch`.
  }];
  let arguments = (ins Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
  let hasVerifier = 1;
}

def Weft_ExampleOp : Weft_Op<"example", [Pure, Weft_Batching, Weft_Finite]> {
  let summary = "An example's own position in the batch";
  let description = [{
    `result` is a position of `examples.all`.

    1. The result is a scalar.

    ```mlir
    func.func @own() {
      %own = weft.example : !weft.tensor<i32, []>
      return
    }
    ```

    Lives from the frontend until batching, where it becomes a `weft.rename` of those positions.
  }];
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

#endif
