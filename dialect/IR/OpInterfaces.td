#ifndef WEFT_OP_INTERFACES_TD
#define WEFT_OP_INTERFACES_TD

include "mlir/IR/OpBase.td"

class Weft_OpInterface<string name> : OpInterface<name> {
  let cppNamespace = "::weft";
}

/// A method that an op may leave to `body`.
class Weft_DefaultMethod<string summary, string result, string name, dag arguments, code body>
    : InterfaceMethod<summary, result, name, arguments, "", body>;

def IndexingOpInterface : Weft_OpInterface<"IndexingOpInterface"> {
  let description = [{
    How an op's loops reach its operands. Fusion, tiling and the outlining of attention ask this.
    The defaults describe an elementwise op.
  }];
  let methods = [
    Weft_DefaultMethod<"The dimensions that it loops over, outermost first.",
      "::weft::Dims", "getIterationDims", (ins),
      [{ return ::weft::Dims(::weft::dimsOf($_op->getResult(0))); }]>,
    Weft_DefaultMethod<"Those of them that it reduces.", "::weft::Dims", "getReducedDims", (ins),
      [{ return ::weft::subtract($_op.getIterationDims(), ::weft::dimsOf($_op->getResult(0))); }]>,
    Weft_DefaultMethod<"The dimensions whose positions or sizes it takes as numbers.",
      "::weft::Dims", "getAddressedDims", (ins), [{ return {}; }]>,
    Weft_DefaultMethod<
      "Whether it reaches other positions of `dim` than its own, in a tensor that is computed.",
      "bool", "movesAlong", (ins "::weft::DimAttr":$dim), [{ return false; }]>,
    Weft_DefaultMethod<
      "Whether each block of its result along `dim` can be computed by itself, in any layout.",
      "bool", "isBlockwise", (ins "::weft::DimAttr":$dim),
      [{ return !::llvm::is_contained($_op.getReducedDims(), dim); }]>,
    Weft_DefaultMethod<"Whether a pass that lays out its result must do so for its input too.",
      "bool", "keepsLayoutOfInput", (ins), [{ return false; }]>
  ];
}

def BatchingOpInterface : Weft_OpInterface<"BatchingOpInterface"> {
  let description = [{
    For an op that needs more than the usual rule of batching, by which a result gains `batch` if an
    operand has it, or if it has or addresses a per-example dimension.
  }];
  let methods = [
    InterfaceMethod<"Gives `batch` to the results that need it. The operands already have theirs.",
      "void", "batch">
  ];
}

def GradientOpInterface : Weft_OpInterface<"GradientOpInterface"> {
  let description = [{
    The vector-Jacobian product of an op with one result. An op that lacks a gradient must be
    expanded before autodiff.
  }];
  let methods = [
    InterfaceMethod<"The gradient of a real operand, in that operand's type. Null stands for 0.",
      "::mlir::Value", "buildGradient",
      (ins "::weft::TensorBuilder &":$t, "unsigned":$operand, "const ::weft::Cotangent &":$result,
           "const ::weft::BackwardPass &":$pass)>,
    Weft_DefaultMethod<
      "Whether it may leave elements of an operand out of its result, as a mask does.",
      "bool", "hides", (ins "unsigned":$operand), [{ return false; }]>
  ];
}

def RegionGradientOpInterface : Weft_OpInterface<"RegionGradientOpInterface"> {
  let description = [{
    The gradient of an op that gives those of all its operands at once, by a backward pass over its
    body.
  }];
  let methods = [
    InterfaceMethod<"Hands `pass` one term for each operand, or for each value that a loop reads.",
      "::mlir::LogicalResult", "backpropagate", (ins "::weft::BackwardPass &":$pass)>
  ];
}

def RangeOpInterface : Weft_OpInterface<"RangeOpInterface"> {
  let description = [{
    What an op's results are sure to lie in. Autodiff leaves out its guards against infinities and
    NaNs where they are finite. The results of an op without this interface may be anything.
  }];
  let methods = [
    Weft_DefaultMethod<"For operands that are all finite. Nothing if a result may not be.",
      "std::optional<::weft::Interval>", "inferRange",
      (ins "::llvm::ArrayRef<::weft::Interval>":$operands), [{ return ::weft::kAnyReal; }]>
  ];
}

def ReferenceOpInterface : Weft_OpInterface<"ReferenceOpInterface"> {
  let description = [{
    What a pure op means for one example, in float64. The interpreter runs this, and every pass and
    kernel is tested against it.
  }];
  let methods = [
    InterfaceMethod<"Computes one example's share of the results.",
      "void", "evaluate", (ins "const ::weft::interpreter::Evaluation &":$e)>,
    Weft_DefaultMethod<"What the results hold before the first example is computed.",
      "double", "getInitialElement", (ins), [{ return 0; }]>
  ];
}

def FrameOpInterface : Weft_OpInterface<"FrameOpInterface"> {
  let description = [{
    The reference semantics of an op that needs the whole call: its globals, or a way to run a body.
  }];
  let methods = [
    InterfaceMethod<"Defines the results in `frame`, for all examples.",
      "void", "interpret", (ins "::weft::interpreter::Frame &":$frame)>
  ];
}

def ExpandOpInterface : Weft_OpInterface<"ExpandOpInterface"> {
  let description = [{
    An op that becomes core ops, so that no target has to know it. One with a gradient of its own
    stays whole until after autodiff. Any other is expanded before batching.
  }];
  let methods = [
    InterfaceMethod<"Builds a replacement for each result, just before the op.",
      "::llvm::SmallVector<::mlir::Value>", "expand", (ins "::weft::TensorBuilder &":$t)>,
    Weft_DefaultMethod<"Whether it waits until after autodiff.", "bool", "expandsLate", (ins),
      [{ return ::llvm::isa<::weft::GradientOpInterface>($_op.getOperation()); }]>
  ];
}

// How an op lists them. `own` names the methods with a default that it defines itself.

class Weft_Indexing<list<string> own = []> : DeclareOpInterfaceMethods<IndexingOpInterface, own>;
class Weft_Gradient<list<string> own = []> : DeclareOpInterfaceMethods<GradientOpInterface, own>;
class Weft_Reference<list<string> own = []> : DeclareOpInterfaceMethods<ReferenceOpInterface, own>;
class Weft_Expand<list<string> own = []> : DeclareOpInterfaceMethods<ExpandOpInterface, own>;
def Weft_Batching : DeclareOpInterfaceMethods<BatchingOpInterface>;
def Weft_RegionGradient : DeclareOpInterfaceMethods<RegionGradientOpInterface>;
def Weft_UsesFrame : DeclareOpInterfaceMethods<FrameOpInterface>;
def Weft_Range : DeclareOpInterfaceMethods<RangeOpInterface, ["inferRange"]>;
/// Finite operands give finite results.
def Weft_Finite : DeclareOpInterfaceMethods<RangeOpInterface>;
/// Autodiff takes its results for constants.
def Weft_StopsGradient : NativeOpTrait<"StopsGradient"> { let cppNamespace = "::weft"; }

#endif
