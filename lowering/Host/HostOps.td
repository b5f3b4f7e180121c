#ifndef WEFT_HOST_OPS_TD
#define WEFT_HOST_OPS_TD

include "dialect/IR/ScheduleAttrs.td"
include "lowering/Host/Ports.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Host_Dialect : Dialect {
  let name = "host";
  let cppNamespace = "::weft::host";
  let summary = "What the host does in a call, on a CPU and for a GPU alike";
  let description = [{
    These ops are a dialect of their own, which `--emit host` prints. A host function has no arguments
    or results. It binds the buffers of its call, allocates others, and launches compiled kernels on
    them, on a CPU and a GPU alike. Its loops are those of `scf`.
  }];
  let dependentDialects = ["weft::WeftDialect", "mlir::scf::SCFDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Host_BufferType : TypeDef<Host_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "memory where the kernels run";
}

defvar Host_Index = ConfinedAttr<I32Attr, [IntNonNegative]>;
defvar Host_Tensor = TypeAttrOf<Weft_TensorType>;
defvar Host_Results = DefaultValuedOptionalAttr<DenseI32ArrayAttr, "{}">;

class Host_Op<string mnemonic, list<Trait> traits = []> : Op<Host_Dialect, mnemonic, traits>;

def Host_BindOp : Host_Op<"bind", [
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "A buffer that the caller owns";
  let description = [{
    `index` counts in that list of the function's
    [manifest](../reference/formats.md#the-manifest). A function binds the last buffer of each list,
    even if it does not use it.

    ```mlir
    func.func @reads() {
      %input0 = host.bind input 0
      return
    }
    ```
  }];
  let arguments = (ins Host_Port:$port, Host_Index:$index);
  let results = (outs Host_BufferType:$buffer);
  let assemblyFormat = "$port $index attr-dict";
}

def Host_LiteralOp : Host_Op<"literal"> {
  let summary = "A buffer that holds one integer";
  let description = [{
    Layers that differ only in such a number share their compiled kernels.

    ```mlir
    func.func @seven() {
      %seven = host.literal 7
      return
    }
    ```
  }];
  let arguments = (ins SI32Attr:$value);
  let results = (outs Host_BufferType:$buffer);
  let assemblyFormat = "$value attr-dict";
}

def Host_AllocOp : Host_Op<"alloc"> {
  let summary = "A buffer for so many copies of a tensor, which lives until its last use";
  let description = [{
    With `size`, its type needs a size that the call computes. `weft-assign-slots` gives it a `slot`,
    which buffers share if they are not live together.

    ```mlir
    func.func @room() {
      %parts = host.alloc copies 4 slot 0 : !weft.tensor<f32, [width=4]>
      return
    }
    ```
  }];
  let arguments = (ins Optional<I32>:$size, Host_Tensor:$tensor,
                       DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$copies,
                       OptionalAttr<Host_Index>:$slot);
  let results = (outs Host_BufferType:$buffer);
  let assemblyFormat = [{
    (`after` $size^)? (`copies` $copies^)? (`slot` $slot^)? attr-dict `:` qualified($tensor)
  }];
}

def Host_LaunchOp : Host_Op<"launch", [AttrSizedOperandSegments]> {
  let summary = "Runs a compiled kernel for each tile of a grid";
  let description = [{
    `signature` has the tensors in its buffers, and `sizes` the dimensions whose sizes the kernel
    takes. Unless it is `per_example`, a per-example dimension stands for the rows of all examples.
    Each of `matmuls` has an element for every multiply-add, and `origin` is what a profile shows.
    It does not run if the dimension `when` is empty in every example. With `listing`, an input
    decides [which positions](../internals/architecture.md#listed-positions) each tile visits.

    | These outputs | Are |
    | --- | --- |
    | `accumulates` | Added to, once the runtime has cleared them |
    | `continues` | Not cleared, since they hold earlier terms |
    | `in_parts` | One copy for each part of a split sum |

    1. `signature` has a tensor for each buffer.
    2. A tiled dimension is fixed, or in `sizes`.
    3. The three lists number outputs.

    ```mlir
    func.func @doubles() {
      %input0 = host.bind input 0
      %output0 = host.bind output 0
      host.launch "weft_kernel_0"(%input0) into (%output0)
          {origin = "y:map", sizes = [#weft.dim<seq>], tiling = #weft.tiling<tiles = [<seq: 64>]>}
          : (!weft.tensor<f32, [batch, seq]>) -> !weft.tensor<f32, [batch, seq]>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Host_BufferType>:$inputs, Variadic<Host_BufferType>:$outputs,
                       StrAttr:$routine, TypeAttrOf<FunctionType>:$signature, StrAttr:$origin,
                       Weft_DimArrayAttr:$sizes, Weft_TilingAttr:$tiling, UnitAttr:$per_example,
                       Host_Results:$accumulates, Host_Results:$continues, Host_Results:$in_parts,
                       OptionalAttr<TypeArrayAttr>:$matmuls, OptionalAttr<Weft_DimAttr>:$when,
                       OptionalAttr<Weft_ListingAttr>:$listing);
  let assemblyFormat = "$routine `` `(` $inputs `)` `into` ` ` `(` $outputs `)` attr-dict `:` $signature";
  let hasVerifier = 1;
}

def Host_SubsetOp : Host_Op<"subset"> {
  let summary = "Computes the size of a dimension, and lists its positions";
  let description = [{
    This is [`weft.subset`](#weftsubset) on buffers, and `tensor` is the condition's type. `members`
    has room for every position. The host waits for the condition, and then sizes the buffers that are
    allocated before the next subset. `size` counts the members of all examples.

    ```mlir
    func.func @picks() {
      %input0 = host.bind input 0
      %members = host.alloc : !weft.tensor<i32, [batch, seq]>
      %places = host.alloc : !weft.tensor<i32, [batch, seq]>
      %size = host.subset rare of %input0 into %members, %places : !weft.tensor<i1, [batch, seq]>
      %rows = host.alloc after %size : !weft.tensor<f32, [batch, rare, width=4]>
      return
    }
    ```
  }];
  let arguments = (ins Weft_DimAttr:$dim, Host_BufferType:$chosen, Host_BufferType:$members,
                       Host_BufferType:$places, Host_Tensor:$tensor);
  let results = (outs I32:$size);
  let assemblyFormat = [{
    custom<Dim>($dim) `of` $chosen `into` $members `,` $places attr-dict `:` qualified($tensor)
  }];
}

def Host_AdvanceOp : Host_Op<"advance"> {
  let summary = "Starts a loop over a dimension, or its next step, and says whether there is one";
  let description = [{
    It is the condition of an `scf.while`, and `positions` is a tensor over the dimension. The launches
    of a step run on the examples that are long enough to take it. What they allocate holds those
    examples alone, and in a buffer from outside each keeps its place.

    ```mlir
    func.func @steps() {
      scf.while : () -> () {
        %more = host.advance reverse : !weft.tensor<i32, [batch, seq]>
        scf.condition(%more)
      } do {
        scf.yield
      }
      return
    }
    ```
  }];
  let arguments = (ins Host_Tensor:$positions, UnitAttr:$reverse);
  let results = (outs I1:$more);
  let assemblyFormat = "(`reverse` $reverse^)? attr-dict `:` qualified($positions)";
}

def Host_ViewOp : Host_Op<"view"> {
  let summary = "The part of a buffer that holds a carry, or one step's row of a stack";
  let description = [{
    Only a launch that goes example by example takes one. A carry's buffer has two copies.

    | Kind | Stands | Is | `tensor` is |
    | --- | --- | --- | --- |
    | `before`, `after` | In the loop | The copy that the step reads, and the one that it writes | The carry |
    | `row` | In the loop | The row at the step's position | The stack |
    | `last` | After the loop | For each example, the copy that its last step wrote | The loop's positions |

    ```mlir
    func.func @ends() {
      %carry = host.alloc copies 2 : !weft.tensor<f32, [batch]>
      %last = host.view last %carry : !weft.tensor<i32, [batch, seq]>
      return
    }
    ```
  }];
  let arguments = (ins Host_View:$kind, Host_BufferType:$whole, Host_Tensor:$tensor);
  let results = (outs Host_BufferType:$buffer);
  let assemblyFormat = "$kind $whole attr-dict `:` qualified($tensor)";
}

def Host_NextStepOp : Host_Op<"next_step", [SameVariadicOperandSize]> {
  let summary = "Ends a decode step, and says whether another follows";
  let description = [{
    The caller sees the step's outputs. Examples for which `until` holds leave the batch, with their
    KV caches. For the others, each of `outputs` becomes the same one of `inputs`. All sizes may
    change, so no allocated buffer lives past this op.

    1. `until` and `outputs` are bound outputs, and `inputs` as many bound inputs.

    ```mlir
    func.func @generates() {
      %input0 = host.bind input 0
      %output0 = host.bind output 0
      %output1 = host.bind output 1
      scf.while : () -> () {
        %more = host.next_step until %output1 feeds %output0 into %input0
        scf.condition(%more)
      } do {
        scf.yield
      }
      return
    }
    ```
  }];
  let arguments = (ins Host_BufferType:$until, Variadic<Host_BufferType>:$outputs,
                       Variadic<Host_BufferType>:$inputs);
  let results = (outs I1:$more);
  let assemblyFormat = "`until` $until (`feeds` $outputs^ `into` $inputs)? attr-dict";
  let hasVerifier = 1;
}

#endif
