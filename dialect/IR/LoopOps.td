#ifndef WEFT_LOOP_OPS_TD
#define WEFT_LOOP_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_LoopOp : Weft_Op<"loop", [Weft_Batching]> {
  let summary = "Opens a loop over a dimension, and gives what a step starts from";
  let description = [{
    A loop has no region. Its body is whatever depends on these results, up to its `weft.end_loop`.
    So every pass works inside a loop as it does outside, and what does not change from step to step
    is outside by construction.

    `positions` holds the `weft.iota` of the dimension, and `position` is each of those in turn, from
    the last with `reverse`. The carries are `inits` in the first step. Each example takes as many steps
    as it has positions, and a sum over `batch` is one over the examples that take the step.

    1. `positions` runs over one dimension, and `position` is a scalar, `batch` aside.
    2. Each carry has the type of its first value, with `batch` if `position` has that, unless it is
       a sum over the examples.
    3. One `weft.end_loop` closes it.

    ```mlir
    func.func @total(%x: !weft.tensor<f32, [seq]>, %zero: !weft.tensor<f32, []>) {
      %all = weft.iota : !weft.tensor<i32, [seq]>
      %t, %sum = weft.loop %all carry(%zero) : (!weft.tensor<i32, [seq]>, !weft.tensor<f32, []>)
        -> (!weft.tensor<i32, []>, !weft.tensor<f32, []>)
      %term = weft.gather %x [seq] at %t
        : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, []>) -> !weft.tensor<f32, []>
      %last = weft.end_loop %t carry(%term) stack()
        : (!weft.tensor<i32, []>, !weft.tensor<f32, []>) -> !weft.tensor<f32, []>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_IntTensor:$positions, Variadic<Weft_TensorType>:$inits,
                       UnitAttr:$reverse);
  // Two loops that start alike are not one, so CSE must leave them apart.
  let results = (outs Res<Weft_IntTensor, "", [MemAlloc]>:$position,
                      Variadic<Weft_TensorType>:$carries);
  let assemblyFormat = [{
    $positions (`reverse` $reverse^)? `carry` `` `(` $inits `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    DimAttr getDim() { return dimsOf(getPositions()).back(); }
    /// Null while the loop is being built.
    EndLoopOp getEnd();
  }];
  let hasVerifier = 1;
}

def Weft_EndLoopOp : Weft_Op<"end_loop", [
    Pure, AttrSizedOperandSegments, Weft_Batching, Weft_RegionGradient]> {
  let summary = "Closes a loop, and gives its last carries and what it has stacked";
  let description = [{
    `nexts` are the carries of the next step. The results are the carries after the last step, and
    then each of `stacked` for all steps, along a first dimension of the loop's size.

    Its gradient is a loop in the other direction. That reads the carries, matmuls and sums that this
    one stacks for it, and computes the rest of a step again.

    1. `position` is that of a `weft.loop`, and each carry keeps its type.
    2. A stack has the dimensions of its value after its own, and `batch` if the loop's size is
       per-example.
    3. Nothing after it depends on the loop other than through its results.

    ```mlir
    func.func @backwards(%x: !weft.tensor<f32, [seq]>) {
      %all = weft.iota : !weft.tensor<i32, [seq]>
      %t = weft.loop %all reverse carry() : (!weft.tensor<i32, [seq]>) -> !weft.tensor<i32, []>
      %positions = weft.end_loop %t carry() stack(%t)
        : (!weft.tensor<i32, []>, !weft.tensor<i32, []>) -> !weft.tensor<i32, [seq]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_IntTensor:$position, Variadic<Weft_TensorType>:$nexts,
                       Variadic<Weft_TensorType>:$stacked);
  let results = (outs Variadic<Weft_TensorType>:$outputs);
  let assemblyFormat = [{
    $position `carry` `` `(` $nexts `)` `stack` `` `(` $stacked `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    LoopOp getLoop();
    mlir::ResultRange getFinals() { return getOutputs().take_front(getNexts().size()); }
    mlir::ResultRange getStacks() { return getOutputs().drop_front(getNexts().size()); }
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Weft_SolveOp : Weft_Op<"solve", [Pure, Weft_Gradient<>, Weft_Expand<>, Weft_Reference<>]> {
  let summary = "Solves a square system of linear equations";
  let description = [{
    `sum over column of matrix[row, column, ...] * result[column, ...] = sides[row, ...]`.

    1. The matrix has `row` and `column`, which have one size.
    2. The sides have `row`, and lack `column`.
    3. The result has the dimensions of both but `row`.

    ```mlir
    func.func @divided(%a: !weft.tensor<f32, [seq, seq$1]>, %b: !weft.tensor<f32, [seq]>) {
      %x = weft.solve %a, %b over seq, seq$1
        : (!weft.tensor<f32, [seq, seq$1]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq$1]>
      return
    }
    ```

    Lives from the frontend until it is expanded, after autodiff, into a loop of Gauss-Jordan
    elimination with partial pivoting.
  }];
  let arguments = (ins Weft_RealTensor:$matrix, Weft_RealTensor:$sides, Weft_DimAttr:$row,
                       Weft_DimAttr:$column);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $matrix `,` $sides `over` custom<Dim>($row) `,` custom<Dim>($column) attr-dict `:`
    functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_LogDetOp : Weft_Op<"logdet", [Pure, Weft_Gradient<>, Weft_Expand<>, Weft_Reference<>]> {
  let summary = "The logarithm of a determinant";
  let description = [{
    It is minus infinity if the determinant is 0, NaN if that is negative, and 0 for an empty matrix.

    1. The matrix has `row` and `column`, which have one size.
    2. The result has its other dimensions.

    ```mlir
    func.func @volume(%a: !weft.tensor<f32, [seq, seq$1]>) {
      %z = weft.logdet %a over seq, seq$1
        : (!weft.tensor<f32, [seq, seq$1]>) -> !weft.tensor<f32, []>
      return
    }
    ```

    Lives from the frontend until it is expanded, as `weft.solve` is.
  }];
  let arguments = (ins Weft_RealTensor:$matrix, Weft_DimAttr:$row, Weft_DimAttr:$column);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $matrix `over` custom<Dim>($row) `,` custom<Dim>($column) attr-dict `:`
    functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

#endif
