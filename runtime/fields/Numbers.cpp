#include "runtime/fields/FieldCodec.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

class NumberField : public FieldCodec {
public:
  NumberField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context,
                   stage.constants.contains("optional") ? Column::Role::Other
                                                        : Column::Role::Rating,
                   {true}),
        isOptional(truthArgument(stage, "optional")) {}

  bool lacks(Row row) const override {
    return columns[0].name.empty() ? row[0].isEmpty() : !isOptional && !row[0].number();
  }

  bool encode(Row row, std::vector<std::vector<int32_t>> &codes) override {
    std::optional<float> number = row[0].number();
    if (!number && !isOptional)
      row[0].refuseAsNot("a number");
    codes.push_back({std::bit_cast<int32_t>(number.value_or(NAN))});
    return true;
  }

private:
  bool isOptional;
};

/// Its codes are its shape and then its elements.
class VectorField : public FieldCodec {
public:
  VectorField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Other, {false}),
        isOptional(truthArgument(stage, "optional")) {
    slots.push_back(slots.front());
    for (const Function &function : context.manifest.functions)
      if (auto port = std::ranges::find(function.inputs, stage.results.front(), &Port::name);
          port != function.inputs.end() && function.name.starts_with(context.task.name + "."))
        dims = port->type.dims;
    for (DimId id : dims)
      if (const Dim &dim = context.manifest.dims[id]; dim.kind == Dim::Kind::Learned)
        fail("stage '{}': '{}' cannot be learned; give it a size", stage.name, dim.name);
  }

  bool lacks(Row row) const override {
    auto isMissing = [](const Cell &item) { return !item.isList() && !item.number(); };
    return row[0].isEmpty() || (!isOptional && row[0].spansColumns() &&
                                std::ranges::any_of(row[0].items(""), isMissing));
  }

  bool encode(Row row, std::vector<std::vector<int32_t>> &codes) override {
    shape.assign(dims.size(), Field::kUnknownSize);
    elements.clear();
    isWhole = true;
    if (!takeFlat(row[0]))
      take(row[0], 0);
    codes.insert(codes.end(), {shape, elements});
    return isWhole || isOptional;
  }

  void expand(Codes codes, Batch &batch, Unseen &) const override {
    std::ranges::copy(codes[1], batch.fields[slots.front().name].add(codes[0]).begin());
  }

private:
  /// Between numbers in one cell. A comma is left to them where it may be a decimal one.
  static std::string_view separatorsIn(const Cell &cell) {
    return cell.shape().hasDecimalCommas ? " \t\r\n;" : " \t\r\n;,";
  }

  void addNumber(const Cell &cell) {
    std::optional<float> number = cell.number();
    isWhole &= number.has_value();
    elements.push_back(std::bit_cast<int32_t>(number.value_or(NAN)));
  }

  /// One list may fill several fixed dimensions, as a table's columns of pixels do.
  bool takeFlat(const Cell &cell) {
    if (dims.size() < 2)
      return false;
    std::vector<Cell> items = cell.items(separatorsIn(cell));
    int64_t count = 1;
    for (DimId id : dims)
      count *= context.manifest.dims[id].size;
    if (items.empty() || count != std::ssize(items) || items.front().isList())
      return false;
    std::ranges::transform(dims, shape.begin(), [&](DimId id) {
      return static_cast<int32_t>(context.manifest.dims[id].size);
    });
    for (const Cell &item : items)
      addNumber(item);
    return true;
  }

  void take(const Cell &cell, size_t axis) {
    if (axis == dims.size()) {
      addNumber(cell);
      return;
    }
    const Dim &dim = context.manifest.dims[dims[axis]];
    std::vector<Cell> items = cell.items(separatorsIn(cell));
    int64_t expected = dim.kind == Dim::Kind::Fixed ? dim.size : shape[axis];
    if (expected != Field::kUnknownSize && expected != std::ssize(items))
      cell.refuse(
          formatted("has {} along '{}', where {} were expected", items.size(), dim.name, expected));
    shape[axis] = static_cast<int32_t>(items.size());
    for (const Cell &item : items)
      take(item, axis + 1);
  }

  bool isOptional, isWhole = true;
  std::vector<DimId> dims;
  std::vector<int32_t> shape, elements;
};

} // namespace

const StageKind kNumberFieldStage = fieldKind<NumberField>("number_field", 1),
                kRatingFieldStage = fieldKind<NumberField>("rating_field", 1),
                kVectorFieldStage = fieldKind<VectorField>("vector_field", 1);

} // namespace weft::runtime
