#ifndef WEFT_CORE_OPS_TD
#define WEFT_CORE_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_ConstantOp : Weft_Op<"constant", [Pure]> {
  let summary = "A tensor whose elements are all one number";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
}

def Weft_LiteralOp : Weft_Op<"literal", [Pure]> {
  let summary = "An integer that kernels read as data, so that its value does not tell them apart";
  let arguments = (ins I32Attr:$value);
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "$value attr-dict `:` qualified(type($result))";
}

def Weft_IotaOp : Weft_Op<"iota", [Pure]> {
  let summary = "The positions of the result's last dimension, from 0";
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let extraClassDeclaration = [{ DimAttr getDim() { return getType().getDims().back(); } }];
}

def Weft_SizeOp : Weft_Op<"size", [Pure]> {
  let summary = "The size of a dimension";
  let arguments = (ins Weft_DimAttr:$dim);
  let results = (outs Weft_IntTensor:$result);
  let assemblyFormat = "custom<Dim>($dim) attr-dict `:` qualified(type($result))";
}

def Weft_MapOp : Weft_Op<"map", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "Applies scalar arithmetic to every element";
  let description = [{
    The body takes one element of each input and yields one of the result. The result has every
    dimension of every input and may have more, so a map also broadcasts and transposes.

    The body may hold, from `arith`: constant, addf, subf, mulf, divf, negf, maximumf, minimumf,
    addi, subi, muli (these three wrap), floordivsi, maxsi, minsi, andi, ori, xori, shrui, cmpf
    (ordered, and une), cmpi (signed), select, sitofp, uitofp and extui (of i1), fptosi; and from
    `math`: exp, log, sqrt, rsqrt, sin, cos, tanh, erf, powf, absf, floor.
  }];
  let arguments = (ins Variadic<Weft_TensorType>:$inputs);
  let results = (outs Weft_TensorType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "`(` $inputs `)` attr-dict `:` functional-type($inputs, $result) $bodyRegion";
}

def Weft_YieldOp : Weft_Op<"yield", [Pure, Terminator, ParentOneOf<["MapOp", "KernelOp"]>]> {
  let summary = "Ends a body with its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Weft_ReduceOp : Weft_Op<"reduce", [Pure]> {
  let summary = "Combines elements along the dimensions that the result lacks";
  let description = [{
    Over no elements a sum is 0, a maximum is the lowest finite value and a minimum the highest.
  }];
  let arguments = (ins Weft_Reduction:$kind, Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type($input, $result)";
}

def Weft_ContractOp : Weft_Op<"contract", [Pure]> {
  let summary = "Multiplies two or more tensors and sums over the dimensions that the result lacks";
  let arguments = (ins Variadic<Weft_RealTensor>:$factors);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$factors attr-dict `:` functional-type($factors, $result)";
}

def Weft_GatherOp : Weft_Op<"gather", [Pure]> {
  let summary = "Reads a tensor at computed positions";
  let description = [{
    `result[...] = source[dims[0]: indices[0][...], ...]`. The result has the source's other
    dimensions and those of the indices; a name that both have is one dimension. Whoever builds the
    op proves the indices in range, or sets `or_zero`, which reads 0 outside.
  }];
  let arguments = (ins Weft_TensorType:$source, Weft_DimArrayAttr:$dims,
                       Variadic<Weft_IntTensor>:$indices, UnitAttr:$or_zero);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = [{
    $source custom<Dims>($dims) `at` $indices (`or_zero` $or_zero^)? attr-dict `:`
    functional-type(operands, $result)
  }];
}

def Weft_ScatterAddOp : Weft_Op<"scatter_add", [Pure]> {
  let summary = "Adds elements into zeros at computed positions: the transpose of a gather";
  let description = [{
    `result[dims[0]: indices[0][...], ...] += updates[...]`. Positions out of range are dropped.
  }];
  let arguments = (ins Weft_RealTensor:$updates, Weft_DimArrayAttr:$dims,
                       Variadic<Weft_IntTensor>:$indices);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $updates custom<Dims>($dims) `at` $indices attr-dict `:` functional-type(operands, $result)
  }];
}

def Weft_RenameOp : Weft_Op<"rename", [Pure]> {
  let summary = "The same elements in the same layout, under other names of equal size";
  let description = [{ This is the one op that pairs dimensions by position. }];
  let arguments = (ins Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
}

def Weft_JoinOp : Weft_Op<"join", [Pure]> {
  let summary = "Lays tensors end to end along a dimension";
  let description = [{
    Piece `i` spans `parts[i]`. A piece may lack any dimension of the result, its part included, and
    is then broadcast.
  }];
  let arguments = (ins Weft_DimAttr:$dim, Weft_DimArrayAttr:$parts,
                       Variadic<Weft_TensorType>:$pieces);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = [{
    custom<Dim>($dim) `of` custom<Dims>($parts) $pieces attr-dict `:`
    functional-type($pieces, $result)
  }];
}

def Weft_SoftmaxOp : Weft_Op<"softmax", [Pure]> {
  let summary = "Normalised exponentials along a dimension, over the visible elements";
  let description = [{
    Hidden elements give 0. A row with none visible is all 0 and has no gradient.
  }];
  let arguments = (ins Weft_RealTensor:$input, Weft_DimAttr:$dim,
                       Optional<Weft_BoolTensor>:$visible);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $input `over` custom<Dim>($dim) (`where` $visible^)? attr-dict `:`
    functional-type(operands, $result)
  }];
}

def Weft_RandomOp : Weft_Op<"random", [Pure]> {
  let summary = "Uniform numbers in [0, 1), a pure function of key, site and position";
  let description = [{
    With wrapping 32-bit arithmetic, an element is `(mix(mix(key ^ site) + sum over d of
    position[d] * stride(d)) >> 8) / 2^24`. `stride(d)` is an odd hash of the dimension's name, and
    `batch` takes no part: each example has its own key. No layout or schedule changes a draw.
  }];
  let arguments = (ins Weft_IntTensor:$key, I32Attr:$site);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$key `site` $site attr-dict `:` functional-type($key, $result)";
}

def Weft_StopGradientOp : Weft_Op<"stop_gradient", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Its input, as a constant for autodiff";
  let arguments = (ins Weft_TensorType:$input);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($result))";
}

#endif
