#include "dialect/IR/WeftTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialect/IR/WeftEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/IR/WeftAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/IR/WeftTypes.cpp.inc"

namespace weft {

void WeftDialect::registerTypes() {
  addAttributes<DimAttr>();
  addTypes<TensorType>();
}

Dims unite(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second) {
  Dims result(first);
  result.append(subtract(second, first));
  return result;
}

Dims intersect(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second) {
  return subtract(first, subtract(first, second));
}

Dims subtract(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second) {
  Dims result(first);
  llvm::erase_if(result, [&](DimAttr dim) { return llvm::is_contained(second, dim); });
  return result;
}

bool includes(llvm::ArrayRef<DimAttr> whole, llvm::ArrayRef<DimAttr> part) {
  return subtract(part, whole).empty();
}

llvm::ArrayRef<DimAttr> withoutBatch(llvm::ArrayRef<DimAttr> dims) {
  return dims.drop_while([](DimAttr dim) { return dim.isBatch(); });
}

Dims defaultLayout(llvm::ArrayRef<DimAttr> dims) {
  Dims result;
  auto take = [&](auto test) { llvm::copy_if(dims, std::back_inserter(result), test); };
  take([](DimAttr dim) { return dim.isBatch(); });
  take([](DimAttr dim) { return dim.isPerExample(); });
  return unite(result, dims);
}

Dims toDims(mlir::ArrayAttr array) { return Dims(array.getAsRange<DimAttr>()); }

mlir::ArrayAttr toArray(mlir::MLIRContext *context, llvm::ArrayRef<DimAttr> dims) {
  return mlir::ArrayAttr::get(context, llvm::to_vector_of<mlir::Attribute>(dims));
}

mlir::ParseResult parseDim(mlir::AsmParser &parser, DimAttr &dim) {
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return mlir::failure();
  int64_t size = name == "batch" ? DimAttr::kBatch : DimAttr::kPerExample;
  if (mlir::succeeded(parser.parseOptionalEqual())) {
    if (mlir::succeeded(parser.parseOptionalQuestion()))
      size = DimAttr::kLearned;
    else if (parser.parseInteger(size))
      return mlir::failure();
    else if (size < 0)
      return parser.emitError(parser.getCurrentLocation())
             << "dimension '" << name << "' has the negative size " << size;
  }
  dim = DimAttr::get(parser.getContext(), name, size);
  return mlir::success();
}

mlir::ParseResult parseDims(mlir::AsmParser &parser, Dims &dims) {
  return parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square,
                                        [&] { return parseDim(parser, dims.emplace_back()); });
}

void printDim(mlir::AsmPrinter &printer, DimAttr dim) {
  printer.printKeywordOrString(dim.getName());
  if (dim.isStatic())
    printer << '=' << dim.getSize();
  else if (dim.isLearned())
    printer << "=?";
}

void printDims(mlir::AsmPrinter &printer, llvm::ArrayRef<DimAttr> dims) {
  printer << '[';
  llvm::interleaveComma(dims, printer, [&](DimAttr dim) { printDim(printer, dim); });
  printer << ']';
}

mlir::Attribute DimAttr::parse(mlir::AsmParser &parser, mlir::Type /*type*/) {
  DimAttr dim;
  if (parser.parseLess() || parseDim(parser, dim) || parser.parseGreater())
    return {};
  return dim;
}

void DimAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printDim(printer, *this);
  printer << '>';
}

mlir::Type TensorType::parse(mlir::AsmParser &parser) {
  llvm::SMLoc start = parser.getCurrentLocation();
  mlir::Type element;
  Dims dims;
  int64_t width = 0;
  int64_t depth = 0;
  int64_t paddedDims = 0;
  bool rounded = false;
  if (parser.parseLess() || parser.parseType(element) || parser.parseComma() ||
      parseDims(parser, dims))
    return {};
  while (mlir::succeeded(parser.parseOptionalComma())) {
    if (mlir::succeeded(parser.parseOptionalKeyword("bf16"))) {
      rounded = true;
    } else if (mlir::succeeded(parser.parseOptionalKeyword("pad"))) {
      if (parser.parseInteger(paddedDims))
        return {};
    } else if (parser.parseKeyword("panel") || parser.parseInteger(width) ||
               parser.parseKeyword("depth") || parser.parseInteger(depth)) {
      return {};
    }
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<TensorType>(start, parser.getContext(), element,
                                       llvm::ArrayRef<DimAttr>(dims), width, depth, rounded,
                                       paddedDims);
}

void TensorType::print(mlir::AsmPrinter &printer) const {
  printer << '<' << getElementType() << ", ";
  printDims(printer, getDims());
  if (isPacked())
    printer << ", panel " << getPanelWidth() << " depth " << getPanelDepth();
  if (isRounded())
    printer << ", bf16";
  if (isPadded())
    printer << ", pad " << getPaddedDims();
  printer << '>';
}

mlir::LogicalResult TensorType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                       mlir::Type elementType, llvm::ArrayRef<DimAttr> dims,
                                       int64_t panelWidth, int64_t panelDepth, bool rounded,
                                       int64_t paddedDims) {
  if (!elementType.isF32() && !elementType.isInteger(32) && !elementType.isInteger(1))
    return emitError() << "elements must be f32, i32 or i1, not " << elementType;
  for (auto [index, dim] : llvm::enumerate(dims)) {
    auto sameName = [&](DimAttr other) { return other.getName() == dim.getName(); };
    if (llvm::any_of(dims.take_front(index), sameName))
      return emitError() << "dimension '" << dim.getName() << "' appears twice";
    if (dim.isBatch() && index != 0)
      return emitError() << "'batch' must be the first dimension";
  }
  if (panelWidth != 0 && (panelWidth < 0 || panelDepth < 0 || panelDepth >= std::ssize(dims)))
    return emitError() << "a panel needs a positive width and a depth below the rank";
  if (panelWidth != 0 && (rounded || paddedDims != 0))
    return emitError() << "a tensor in panels cannot have 'bf16' or 'pad'";
  if (rounded && !elementType.isF32())
    return emitError() << "only f32 is rounded to bf16, not " << elementType;
  if (int64_t most = std::ssize(withoutBatch(dims)); paddedDims < 0 || paddedDims > most)
    return emitError() << "a padded row has up to " << most << " dimensions here, not "
                       << paddedDims;
  return mlir::success();
}

} // namespace weft
