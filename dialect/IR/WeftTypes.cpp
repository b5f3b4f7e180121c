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

/// Such as `i8 along [-2]`. A bit of `along` stands for each dimension, the lowest for the last.
static mlir::ParseResult parseStored(mlir::AsmParser &parser, StoredType &stored, uint32_t &along) {
  llvm::SMLoc start = parser.getCurrentLocation();
  mlir::Type type;
  if (parser.parseType(type))
    return mlir::failure();
  if (type.isBF16() || type.isF16()) {
    stored = type.isBF16() ? StoredType::Bf16 : StoredType::F16;
    return mlir::success();
  }
  if (!type.isInteger(8) && !type.isInteger(4))
    return parser.emitError(start) << "elements may be stored as bf16, f16, i8 or i4, not " << type;
  stored = type.isInteger(8) ? StoredType::Int8 : StoredType::Int4;
  if (stored == StoredType::Int8 && mlir::succeeded(parser.parseOptionalKeyword("blockwise")))
    stored = StoredType::Int8Blockwise;
  auto parseAxis = [&]() -> mlir::ParseResult {
    int axis = 0;
    if (parser.parseInteger(axis))
      return mlir::failure();
    if (axis >= 0 || axis < -std::numeric_limits<uint32_t>::digits)
      return parser.emitError(start) << "a row's dimensions count back from -1, the last";
    along |= 1U << (-axis - 1);
    return mlir::success();
  };
  return mlir::failure(
      parser.parseKeyword("along") ||
      parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square, parseAxis));
}

static void printStored(mlir::AsmPrinter &printer, StoredType stored, uint32_t along) {
  if (isHalf(stored)) {
    printer << nameOf(stored);
    return;
  }
  printer << (stored == StoredType::Int4 ? "i4" : "i8")
          << (stored == StoredType::Int8Blockwise ? " blockwise" : "") << " along [";
  llvm::ListSeparator comma;
  for (int axis = llvm::bit_width(along); axis > 0; --axis)
    if (along >> (axis - 1) & 1)
      printer << llvm::StringRef(comma) << -axis;
  printer << ']';
}

/// Such as `bf16, pad 2`. Null after an error, which is reported at `start`.
static StorageAttr parseStorage(mlir::AsmParser &parser, llvm::SMLoc start) {
  StoredType stored = StoredType::Word;
  int64_t width = 0, depth = 0, paddedDims = 0;
  uint32_t along = 0;
  if (parser.parseCommaSeparatedList([&]() -> mlir::ParseResult {
        if (mlir::succeeded(parser.parseOptionalKeyword("pad")))
          return parser.parseInteger(paddedDims);
        if (mlir::failed(parser.parseOptionalKeyword("panel")))
          return parseStored(parser, stored, along);
        return mlir::failure(parser.parseInteger(width) || parser.parseKeyword("depth") ||
                             parser.parseInteger(depth));
      }))
    return {};
  return parser.getChecked<StorageAttr>(start, parser.getContext(), stored, width, depth,
                                        paddedDims, along);
}

static void printStorage(mlir::AsmPrinter &printer, StorageAttr storage) {
  llvm::ListSeparator comma;
  if (storage.getPanelWidth() != 0)
    printer << llvm::StringRef(comma) << "panel " << storage.getPanelWidth() << " depth "
            << storage.getPanelDepth();
  if (storage.getStored() != StoredType::Word)
    printStored(printer << llvm::StringRef(comma), storage.getStored(), storage.getAlong());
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
                                        StoredType stored, int64_t panelWidth, int64_t panelDepth,
                                        int64_t paddedDims, uint32_t along) {
  if (panelWidth < 0 || panelDepth < 0 || paddedDims < 0)
    return emitError() << "a storage has no negative numbers";
  if (paddedDims != 0 && (panelWidth != 0 || isQuantized(stored)))
    return emitError() << "a tensor that is in panels or quantised cannot have 'pad'";
  if (isQuantized(stored) != (along != 0))
    return emitError() << "a quantised row has at least one dimension";
  if (panelWidth != 0 && along != 0 && along != ((uint64_t{1} << panelDepth) - 1) << 1)
    return emitError() << "a quantised tensor in panels has its rows along their depth";
  // Each layout has one spelling, so that equal types compare equal.
  if (panelWidth == 0 && (panelDepth != 0 || (stored == StoredType::Word && paddedDims == 0)))
    return emitError() << "a plain tensor has no storage";
  return mlir::success();
}

static TensorType withParts(TensorType type, StoredType stored, int64_t width, int64_t depth,
                            int64_t paddedDims, uint32_t along) {
  if (stored == StoredType::Word && width == 0 && paddedDims == 0)
    return type.withDims(type.getDims());
  return TensorType::get(
      type.getElementType(), type.getDims(),
      StorageAttr::get(type.getContext(), stored, width, depth, paddedDims, along));
}

TensorType TensorType::withPanels(int64_t width, int64_t depth) const {
  return withParts(*this, StoredType::Word, width, depth, 0, 0);
}

TensorType TensorType::withStorage(bool rounded, int64_t paddedDims) const {
  return withParts(*this, rounded ? StoredType::Bf16 : StoredType::Word, 0, 0, paddedDims, 0);
}

TensorType TensorType::withStored(StoredType stored, llvm::ArrayRef<DimAttr> along) const {
  uint32_t bits = 0;
  for (DimAttr dim : getDims())
    bits = bits << 1 | static_cast<uint32_t>(llvm::is_contained(along, dim));
  return withParts(*this, stored, getPanelWidth(), getPanelDepth(), getPaddedDims(), bits);
}

static Dims dimsAlong(llvm::ArrayRef<DimAttr> dims, uint32_t along) {
  Dims row;
  for (int axis = llvm::bit_width(along); axis > 0; --axis)
    if (along >> (axis - 1) & 1)
      row.push_back(dims[dims.size() - axis]);
  return row;
}

Dims TensorType::getQuantizedDims() const {
  return dimsAlong(getDims(), isPlain() ? 0 : getStorage().getAlong());
}

QuantizedRow TensorType::getQuantizedRow() const {
  QuantizedRow row{.type = getStored(), .length = 1};
  for (DimAttr dim : getQuantizedDims())
    row.length *= dim.getSize();
  return row;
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
  if (storage.getStored() != StoredType::Word && !elementType.isF32())
    return emitError() << "only f32 has a stored type, not " << elementType;
  auto isFixed = [](DimAttr dim) { return dim.getSize() > 0; };
  if (llvm::bit_width(storage.getAlong()) > std::ssize(dims) ||
      !llvm::all_of(dimsAlong(dims, storage.getAlong()), isFixed))
    return emitError() << "a quantised row runs along dimensions that are fixed, and not empty";
  if (int64_t most = std::ssize(withoutBatch(dims)); storage.getPaddedDims() > most)
    return emitError() << "a padded row has up to " << most << " dimensions here, not "
                       << storage.getPaddedDims();
  return mlir::success();
}

} // namespace weft
