#ifndef WEFT_PROGRAM_OPS_TD
#define WEFT_PROGRAM_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_DimOp : Weft_Op<"dim", [HasParent<"mlir::ModuleOp">]> {
  let summary = "Declares a dimension, and how its size follows from others";
  let description = [{
    Without a formula the size is fixed, or given by the caller. With one it is the least of the
    formula's results over the sizes of `sources`, and at least 0. `follows` names the memory
    dimension that takes this size once a call has ended.

    1. `dim` is neither `batch` nor a copy, and is declared once.
    2. A formula has one input for each source and at least one result. Each is linear, but for a
       last `ceildiv` by a positive constant.
    3. Every source is declared earlier.
    4. With `follows`, both dimensions are per-example.

    ```mlir
    weft.dim seq
    weft.dim past
    weft.dim past.next is affine_map<(m, q) -> (96, m + q)> [past, seq] follows past
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_DimAttr:$dim, OptionalAttr<AffineMapAttr>:$formula,
                       OptionalAttr<Weft_DimArrayAttr>:$sources,
                       OptionalAttr<Weft_DimAttr>:$follows);
  let assemblyFormat = [{
    custom<Dim>($dim) (`is` $formula^ custom<Dims>($sources))? (`follows` custom<Dim>($follows)^)?
    attr-dict
  }];
  let hasVerifier = 1;
}

def Weft_GlobalOp : Weft_Op<"global", [Symbol, HasParent<"mlir::ModuleOp">, Weft_UsesGlobal]> {
  let summary = "A tensor that outlives a call";
  let description = [{
    A gradient or an optimiser's state names its parameter with `of`. Derived globals are computed
    from parameters by the compiler.

    1. `of` names a parameter. A gradient has one, and has its type.
    2. A memory has one per-example dimension, which comes first, `batch` aside.
    3. A parameter, a gradient or an optimiser's state has neither `batch` nor a per-example
       dimension.

    ```mlir
    weft.global parameter @bias : !weft.tensor<f32, [width=4]>
    weft.global gradient @"gradient/bias" of @bias : !weft.tensor<f32, [width=4]>
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_Role:$role, SymbolNameAttr:$sym_name,
                       TypeAttrOf<Weft_TensorType>:$type, OptionalAttr<FlatSymbolRefAttr>:$of);
  let assemblyFormat = "$role $sym_name (`of` $of^)? attr-dict `:` qualified($type)";
  let hasVerifier = 1;
}

def Weft_LoadOp : Weft_Op<"load", [Pure, Weft_UsesGlobal, Weft_Finite, Weft_UsesFrame]> {
  let summary = "The value that a global had when the call began";
  let description = [{
    `result = global`. No store of the same call changes it, wherever that stands.

    1. `global` names a `weft.global` of the result's type.

    ```mlir
    weft.global parameter @bias : !weft.tensor<f32, [width=4]>
    func.func @read() {
      %bias = weft.load @bias : !weft.tensor<f32, [width=4]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins FlatSymbolRefAttr:$global);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$global attr-dict `:` qualified(type($result))";
}

def Weft_StoreOp : Weft_Op<"store", [Weft_UsesGlobal, Weft_UsesFrame]> {
  let summary = "The value that a global will have when the call ends";
  let description = [{
    `global = value`, after everything else in the call.

    1. `global` names a `weft.global`.
    2. The value has the global's type, except that a memory's dimension is replaced by one that
       `follows` it.
    3. A function stores or remembers a global at most once.

    ```mlir
    weft.global parameter @bias : !weft.tensor<f32, [width=4]>
    func.func @write(%x: !weft.tensor<f32, [width=4]>) {
      weft.store @bias, %x : !weft.tensor<f32, [width=4]>
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins FlatSymbolRefAttr:$global, Weft_TensorType:$value);
  let assemblyFormat = "$global `,` $value attr-dict `:` qualified(type($value))";
}

def Weft_SubsetOp : Weft_Op<"subset", [
    HasParent<"mlir::func::FuncOp">, Weft_Batching, Weft_UsesFrame]> {
  let summary = "The positions at which a condition holds, as a dimension whose size is computed";
  let description = [{
    `members` lists those positions in order, and this op gives its dimension a size in each example.
    `places` holds 1 more than a position's place in `members`, or 0 if it is not there.

    An op that has that dimension, or one whose formula reads it, runs after this op wherever it
    stands. This op is dead once no other has it.

    1. `chosen` and `places` run over one and the same dimension, `batch` aside.
    2. `members` runs over a per-example dimension that has no formula, and that neither an argument
       nor another subset gives.
    3. No condition depends on the size that it gives.

    ```mlir
    func.func @pick(%chosen: !weft.tensor<i1, [seq]>) {
      %members, %places = weft.subset %chosen
          : (!weft.tensor<i1, [seq]>) -> (!weft.tensor<i32, [rare]>, !weft.tensor<i32, [seq]>)
      return
    }
    ```

    Lives from the frontend to lowering.
  }];
  let arguments = (ins Weft_BoolTensor:$chosen);
  let results = (outs Weft_IntTensor:$members, Weft_IntTensor:$places);
  let assemblyFormat = "$chosen attr-dict `:` functional-type($chosen, results)";
  let extraClassDeclaration = "DimAttr getDim() { return dimsOf(getMembers()).back(); }";
  let hasVerifier = 1;
}

#endif
