#include "dialect/IR/WeftTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialect/IR/WeftEnums.cpp.inc"

namespace weft {

static mlir::FailureOr<DimAttr> parseBareDim(mlir::AsmParser &parser) {
  DimAttr dim;
  if (parseDim(parser, dim))
    return mlir::failure();
  return dim;
}

template <typename Attr>
static mlir::FailureOr<llvm::SmallVector<Attr>> parseList(mlir::AsmParser &parser) {
  llvm::SmallVector<Attr> items;
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square, [&] {
        return parser.parseCustomAttributeWithFallback(items.emplace_back());
      }))
    return mlir::failure();
  return items;
}

template <typename Attr>
static void printList(mlir::AsmPrinter &printer, llvm::ArrayRef<Attr> items) {
  printer << '[';
  llvm::interleaveComma(items, printer, [&](Attr item) { printer.printStrippedAttrOrType(item); });
  printer << ']';
}

} // namespace weft

#define GET_ATTRDEF_CLASSES
#include "dialect/IR/WeftAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/IR/WeftTypes.cpp.inc"

namespace weft {

void WeftDialect::registerTypes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/IR/WeftAttrs.cpp.inc"
      >();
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

/// Such as `bf16, pad 2`. Null after an error, which is reported at `start`.
static StorageAttr parseStorage(mlir::AsmParser &parser, llvm::SMLoc start) {
  mlir::Type stored;
  int64_t width = 0, depth = 0, paddedDims = 0;
  if (parser.parseCommaSeparatedList([&]() -> mlir::ParseResult {
        if (mlir::succeeded(parser.parseOptionalKeyword("pad")))
          return parser.parseInteger(paddedDims);
        if (mlir::failed(parser.parseOptionalKeyword("panel")))
          return parser.parseType(stored);
        return mlir::failure(parser.parseInteger(width) || parser.parseKeyword("depth") ||
                             parser.parseInteger(depth));
      }))
    return {};
  return parser.getChecked<StorageAttr>(start, parser.getContext(), stored, width, depth,
                                        paddedDims);
}

static void printStorage(mlir::AsmPrinter &printer, StorageAttr storage) {
  llvm::ListSeparator comma;
  if (storage.getPanelWidth() != 0)
    printer << llvm::StringRef(comma) << "panel " << storage.getPanelWidth() << " depth "
            << storage.getPanelDepth();
  if (storage.getStoredType())
    printer << llvm::StringRef(comma) << storage.getStoredType();
  if (storage.getPaddedDims() != 0)
    printer << llvm::StringRef(comma) << "pad " << storage.getPaddedDims();
}

mlir::Attribute StorageAttr::parse(mlir::AsmParser &parser, mlir::Type /*type*/) {
  llvm::SMLoc start = parser.getCurrentLocation();
  if (parser.parseLess())
    return {};
  StorageAttr storage = parseStorage(parser, start);
  return !storage || parser.parseGreater() ? nullptr : storage;
}

void StorageAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printStorage(printer, *this);
  printer << '>';
}

mlir::LogicalResult StorageAttr::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                        mlir::Type storedType, int64_t panelWidth,
                                        int64_t panelDepth, int64_t paddedDims) {
  if (storedType && !storedType.isBF16())
    return emitError() << "elements may be stored as bf16, not " << storedType;
  if (panelWidth < 0 || panelDepth < 0 || paddedDims < 0)
    return emitError() << "a storage has no negative numbers";
  if (panelWidth != 0 && (storedType || paddedDims != 0))
    return emitError() << "a tensor in panels cannot have 'bf16' or 'pad'";
  // Each layout has one spelling, so that equal types compare equal.
  if (panelWidth == 0 && (panelDepth != 0 || (!storedType && paddedDims == 0)))
    return emitError() << "a plain tensor has no storage";
  return mlir::success();
}

TensorType TensorType::withPanels(int64_t width, int64_t depth) const {
  return get(getElementType(), getDims(), StorageAttr::get(getContext(), nullptr, width, depth, 0));
}

TensorType TensorType::withStorage(bool rounded, int64_t paddedDims) const {
  if (!rounded && paddedDims == 0)
    return withDims(getDims());
  mlir::Type stored = rounded ? mlir::BFloat16Type::get(getContext()) : nullptr;
  return get(getElementType(), getDims(), StorageAttr::get(getContext(), stored, 0, 0, paddedDims));
}

mlir::Type TensorType::parse(mlir::AsmParser &parser) {
  llvm::SMLoc start = parser.getCurrentLocation();
  mlir::Type element;
  Dims dims;
  if (parser.parseLess() || parser.parseType(element) || parser.parseComma() ||
      parseDims(parser, dims))
    return {};
  bool hasStorage = mlir::succeeded(parser.parseOptionalComma());
  StorageAttr storage = hasStorage ? parseStorage(parser, start) : nullptr;
  if ((hasStorage && !storage) || parser.parseGreater())
    return {};
  return parser.getChecked<TensorType>(start, parser.getContext(), element,
                                       llvm::ArrayRef<DimAttr>(dims), storage);
}

void TensorType::print(mlir::AsmPrinter &printer) const {
  printer << '<' << getElementType() << ", ";
  printDims(printer, getDims());
  if (!isPlain()) {
    printer << ", ";
    printStorage(printer, getStorage());
  }
  printer << '>';
}

mlir::LogicalResult TensorType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                       mlir::Type elementType, llvm::ArrayRef<DimAttr> dims,
                                       StorageAttr storage) {
  if (!elementType.isF32() && !elementType.isInteger(32) && !elementType.isInteger(1))
    return emitError() << "elements must be f32, i32 or i1, not " << elementType;
  for (auto [index, dim] : llvm::enumerate(dims)) {
    auto sameName = [&](DimAttr other) { return other.getName() == dim.getName(); };
    if (llvm::any_of(dims.take_front(index), sameName))
      return emitError() << "dimension '" << dim.getName() << "' appears twice";
    if (dim.isBatch() && index != 0)
      return emitError() << "'batch' must be the first dimension";
  }
  if (!storage)
    return mlir::success();
  if (storage.getPanelWidth() != 0 && storage.getPanelDepth() >= std::ssize(dims))
    return emitError() << "a panel needs a positive width and a depth below the rank";
  if (storage.getStoredType() && !elementType.isF32())
    return emitError() << "only f32 is rounded to bf16, not " << elementType;
  if (int64_t most = std::ssize(withoutBatch(dims)); storage.getPaddedDims() > most)
    return emitError() << "a padded row has up to " << most << " dimensions here, not "
                       << storage.getPaddedDims();
  return mlir::success();
}

} // namespace weft
