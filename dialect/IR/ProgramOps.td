#ifndef WEFT_PROGRAM_OPS_TD
#define WEFT_PROGRAM_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_DimOp : Weft_Op<"dim", [HasParent<"mlir::ModuleOp">]> {
  let summary = "Declares a dimension, and how its size follows from others";
  let description = [{
    Without a formula the size is fixed, or given by the caller. With one it is the least of the
    formula's results over the sizes of `sources`, and at least 0. `follows` names the memory
    dimension that takes this size once a call has ended.
  }];
  let arguments = (ins Weft_DimAttr:$dim, OptionalAttr<AffineMapAttr>:$formula,
                       OptionalAttr<Weft_DimArrayAttr>:$sources,
                       OptionalAttr<Weft_DimAttr>:$follows);
  let assemblyFormat = [{
    custom<Dim>($dim) (`is` $formula^ custom<Dims>($sources))? (`follows` custom<Dim>($follows)^)?
    attr-dict
  }];
}

def Weft_GlobalOp : Weft_Op<"global", [Symbol, HasParent<"mlir::ModuleOp">]> {
  let summary = "A tensor that outlives a call";
  let description = [{
    A gradient or an optimiser's state names its parameter with `of`. A memory has one per-example
    dimension, which comes first. Derived globals are computed from parameters by the compiler.
  }];
  let arguments = (ins Weft_Role:$role, SymbolNameAttr:$sym_name,
                       TypeAttrOf<Weft_TensorType>:$type, OptionalAttr<FlatSymbolRefAttr>:$of);
  let assemblyFormat = "$role $sym_name (`of` $of^)? attr-dict `:` qualified($type)";
}

def Weft_LoadOp : Weft_Op<"load", [Pure]> {
  let summary = "The value that a global had when the call began";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$global attr-dict `:` qualified(type($result))";
}

def Weft_StoreOp : Weft_Op<"store"> {
  let summary = "The value that a global will have when the call ends";
  let description = [{
    A function stores a global at most once. The value has the global's type, except that a
    memory's dimension is replaced by one that `follows` it.
  }];
  let arguments = (ins FlatSymbolRefAttr:$global, Weft_TensorType:$value);
  let assemblyFormat = "$global `,` $value attr-dict `:` qualified(type($value))";
}

#endif
