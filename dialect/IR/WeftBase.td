#ifndef WEFT_BASE_TD
#define WEFT_BASE_TD

include "dialect/IR/OpInterfaces.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Weft_Dialect : Dialect {
  let name = "weft";
  let cppNamespace = "::weft";
  let summary = "Tensors with named dimensions, and the ops of sequence models";
  let description = [{
    Each op's constraints are written for one example. In batched IR any operand may lack `batch`,
    and a result has it if an operand does, except that `reduce`, `contract` and `scatter_add` may
    sum over it. A result also gains `batch` along with a per-example dimension.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect",
                           "mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let extraClassDeclaration = "void registerTypes();";
}

class Weft_Op<string mnemonic, list<Trait> traits = []> : Op<Weft_Dialect, mnemonic, traits>;

def Weft_UsesGlobal : DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Weft_DimAttr : AttrDef<Weft_Dialect, "Dim"> {
  let mnemonic = "dim";
  let summary = "A named dimension";
  let description = [{
    The positions `0 .. size - 1`, under a name. `width=256` is fixed at build time, `vocab=?` is
    learned (one size, stored with the weights), `seq` has a size for each example, and `batch`
    counts the examples. `seq$1` is a second copy of `seq`: another axis of the same size.
  }];
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$size);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t kPerExample = -1, kLearned = -2, kBatch = -3;
    static DimAttr getBatch(mlir::MLIRContext *context) { return get(context, "batch", kBatch); }
    bool isStatic() const { return getSize() >= 0; }
    bool isPerExample() const { return getSize() == kPerExample; }
    bool isLearned() const { return getSize() == kLearned; }
    bool isBatch() const { return getSize() == kBatch; }
    /// The batch as an ordinary dimension, whose one size each call gives.
    static DimAttr getExamples(mlir::MLIRContext *context) {
      return get(context, "examples.all", kLearned);
    }
    bool isExamples() const { return getBaseName() == "examples.all"; }
    /// The name of the `weft.dim` that sizes this dimension and all its copies.
    llvm::StringRef getBaseName() const { return getName().split('$').first; }
  }];
}

def Weft_DimArrayAttr : TypedArrayAttrBase<Weft_DimAttr, "dimensions">;

def Weft_StorageAttr : AttrDef<Weft_Dialect, "Storage"> {
  let mnemonic = "storage";
  let summary = "How a tensor's elements lie in memory";
  let description = [{
    Ops compute on a tensor's element type, whatever its storage. That has two parts.

    The *stored type* says what an element becomes in memory. With `bf16` or `f16` it is rounded to
    16 bits. With `i8 along [-2]`, the elements along the last dimension but one make a *row* of
    bytes with one scale; several dimensions make a row in their order. `i4` keeps 16 levels of those
    bytes in each run of 32, and `i8 blockwise` has a scale for each block of 64. Rows lie in the
    order of the other dimensions, and in panels they are interleaved word by word.

    The *layout* says where it lies. `panel 16 depth 1` is what `weft.pack` makes: the last
    dimension is cut into panels of 16, with the last padded, and the panel's index moves in front
    of the `depth` dimensions before it. With `pad 2`, the last 2 dimensions make a row, and each
    row takes a multiple of 16 bytes. What padding holds is undefined.
  }];
  let parameters = (ins "StoredType":$stored, "int64_t":$panelWidth,
                        "int64_t":$panelDepth, "int64_t":$paddedDims, "uint32_t":$along);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Weft_TensorType : TypeDef<Weft_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "A tensor with named dimensions";
  let description = [{
    `!weft.tensor<f32, [seq, width=256]>`. Elements are `f32`, `i32` or `i1`, and a scalar has no
    dimensions. Ops align dimensions by name, so their order never changes a value: it is the
    layout in memory, row-major, and any op may give its result any order.

    After `weft-batch`, a tensor that differs between examples has `batch` first. Its examples lie
    end to end, each as large as its own sizes make it.

    What follows the dimensions is its `#weft.storage`. With none, each element takes four bytes,
    and nothing lies between them.
  }];
  let parameters = (ins "mlir::Type":$elementType, ArrayRefParameter<"DimAttr">:$dims,
                        OptionalParameter<"StorageAttr">:$storage);
  let builders = [TypeBuilderWithInferredContext<
      (ins "mlir::Type":$elementType, "llvm::ArrayRef<DimAttr>":$dims,
           CArg<"StorageAttr", "{}">:$storage),
      [{ return $_get(elementType.getContext(), elementType, dims, storage); }]>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool has(DimAttr dim) const { return llvm::is_contained(getDims(), dim); }
    bool isBatched() const { return !getDims().empty() && getDims().front().isBatch(); }
    bool isPlain() const { return !getStorage(); }
    int64_t getPanelWidth() const { return isPlain() ? 0 : getStorage().getPanelWidth(); }
    int64_t getPanelDepth() const { return isPlain() ? 0 : getStorage().getPanelDepth(); }
    int64_t getPaddedDims() const { return isPlain() ? 0 : getStorage().getPaddedDims(); }
    StoredType getStored() const { return isPlain() ? StoredType::Word : getStorage().getStored(); }
    bool isPacked() const { return getPanelWidth() != 0; }
    bool isRounded() const { return getStored() == StoredType::Bf16; }
    bool isHalf() const { return runtime::isHalf(getStored()); }
    bool isQuantized() const { return runtime::isQuantized(getStored()); }
    /// The dimensions of a row, if it is quantised. They are all fixed.
    llvm::SmallVector<DimAttr, 4> getQuantizedDims() const;
    QuantizedRow getQuantizedRow() const;
    bool isPadded() const { return getPaddedDims() != 0; }
    /// The elements in 16 bytes.
    int64_t getRowAlignment() const { return isHalf() ? 8 : 4; }
    TensorType withPanels(int64_t width, int64_t depth) const;
    /// With the same layout. `along` are the dimensions of a quantised row.
    TensorType withStored(StoredType stored, llvm::ArrayRef<DimAttr> along = {}) const;
    TensorType withStorage(bool rounded, int64_t paddedDims) const;
    /// These two give a plain type.
    TensorType withDims(llvm::ArrayRef<DimAttr> dims) const { return get(getElementType(), dims); }
    TensorType withElementType(mlir::Type type) const { return get(type, getDims()); }
  }];
}

class Weft_TensorOf<string test, string element> : Type<
    And<[Weft_TensorType.predicate,
         CPred<"::llvm::cast<::weft::TensorType>($_self).getElementType()." # test>]>,
    "tensor of " # element, "::weft::TensorType">;
def Weft_RealTensor : Weft_TensorOf<"isF32()", "f32">;
def Weft_IntTensor : Weft_TensorOf<"isInteger(32)", "i32">;
def Weft_BoolTensor : Weft_TensorOf<"isInteger(1)", "i1">;

def Weft_Reduction : I32EnumAttr<"Reduction", "how a reduction combines elements", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">]> {
  let cppNamespace = "::weft";
}

def Weft_KernelKind : I32EnumAttr<"KernelKind", "which strategy schedules a kernel", [
    I32EnumAttrCase<"Plain", 0, "plain">, I32EnumAttrCase<"Matmul", 1, "matmul">,
    I32EnumAttrCase<"MatmulRows", 2, "matmul_rows">, I32EnumAttrCase<"Library", 3, "library">,
    I32EnumAttrCase<"Attention", 4, "attention">, I32EnumAttrCase<"Pack", 5, "pack">,
    I32EnumAttrCase<"Scatter", 6, "scatter">]> {
  let cppNamespace = "::weft";
}

def Weft_Role : I32EnumAttr<"Role", "what a global holds", [
    I32EnumAttrCase<"Parameter", 0, "parameter">, I32EnumAttrCase<"Gradient", 1, "gradient">,
    I32EnumAttrCase<"Optimizer", 2, "optimizer">, I32EnumAttrCase<"Memory", 3, "memory">,
    I32EnumAttrCase<"Derived", 4, "derived">]> {
  let cppNamespace = "::weft";
}

#endif
