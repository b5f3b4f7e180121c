#ifndef WEFT_KERNEL_OPS_TD
#define WEFT_KERNEL_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_KernelOp : Weft_Op<"kernel", [RecursiveMemoryEffects, IsolatedFromAbove, SingleBlock]> {
  let summary = "Ops that run as one kernel, whose inner tensors are never stored whole";
  let description = [{
    The body's arguments are the inputs. The gradient of a kernel is another kernel, which computes
    again what it needs of the first.

    `strip` marks an attention kernel, and names the query dimension that it walks in strips.
  }];
  let arguments = (ins Variadic<Weft_TensorType>:$inputs, OptionalAttr<Weft_DimAttr>:$strip);
  let results = (outs Variadic<Weft_TensorType>:$outputs);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    `(` $inputs `)` (`strip` custom<Dim>($strip)^)? attr-dict `:`
    functional-type($inputs, $outputs) $bodyRegion
  }];
}

def Weft_PackOp : Weft_Op<"pack", [Pure]> {
  let summary = "The same elements in panels, as a product's inner loop reads them";
  let arguments = (ins Weft_RealTensor:$input);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
}

#endif
