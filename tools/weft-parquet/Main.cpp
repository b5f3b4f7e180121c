// Writes the Parquet file on standard input as JSON Lines. Compiled programs start it when they
// meet such a file, so that none of them links Arrow.

#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <charconv>
#include <iostream>
#include <nlohmann/json.hpp>
#include <parquet/arrow/reader.h>
#include <unistd.h>

namespace {

using Json = nlohmann::json;

void check(const arrow::Status &status) {
  if (!status.ok())
    throw std::runtime_error(status.message());
}

template <typename Value>
Value checked(arrow::Result<Value> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// With the digits that a CSV of it would have.
Json shortest(float value) {
  std::array<char, 32> text{};
  std::to_chars(text.begin(), text.end(), value);
  return std::strtod(text.data(), nullptr);
}

Json cellOf(const arrow::Array &column, int64_t row);

Json listOf(const arrow::Array &items) {
  Json list = Json::array();
  for (int64_t item = 0; item < items.length(); ++item)
    list.push_back(cellOf(items, item));
  return list;
}

Json objectOf(const arrow::StructArray &column, int64_t row) {
  Json object = Json::object();
  for (int member = 0; member < column.num_fields(); ++member)
    object[column.type()->field(member)->name()] = cellOf(*column.field(member), row);
  return object;
}

/// Bytes are a data URL, and dates and decimals are text.
Json cellOf(const arrow::Array &column, int64_t row) {
  using Type = arrow::Type;
  if (column.IsNull(row))
    return nullptr;
  switch (column.type_id()) {
  case Type::DOUBLE:
    return static_cast<const arrow::DoubleArray &>(column).Value(row);
  case Type::FLOAT:
    return shortest(static_cast<const arrow::FloatArray &>(column).Value(row));
  case Type::HALF_FLOAT:
    return arrow::util::Float16::FromBits(
               static_cast<const arrow::HalfFloatArray &>(column).Value(row))
        .ToDouble();
  case Type::BOOL:
    return static_cast<const arrow::BooleanArray &>(column).Value(row);
  case Type::STRUCT:
    return objectOf(static_cast<const arrow::StructArray &>(column), row);
  case Type::DICTIONARY: {
    const auto &codes = static_cast<const arrow::DictionaryArray &>(column);
    return cellOf(*codes.dictionary(), codes.GetValueIndex(row));
  }
  case Type::EXTENSION:
    return cellOf(*static_cast<const arrow::ExtensionArray &>(column).storage(), row);
  default:
    break;
  }
  std::shared_ptr<arrow::Scalar> cell = checked(column.GetScalar(row));
  if (const auto *list = dynamic_cast<const arrow::BaseListScalar *>(cell.get()))
    return listOf(*list->value);
  if (const auto *bytes = dynamic_cast<const arrow::BaseBinaryScalar *>(cell.get())) {
    if (arrow::is_string(column.type_id()) || column.type_id() == Type::STRING_VIEW)
      return bytes->view();
    return "data:;base64," + arrow::util::base64_encode(bytes->view());
  }
  return arrow::is_integer(column.type_id()) ? Json::parse(cell->ToString())
                                             : Json(cell->ToString());
}

void convert() {
  // Without these it would hold a whole row group, which may be the whole file.
  constexpr int64_t kRowsAtOnce = 128;
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();
  parquet::ArrowReaderProperties rows;
  rows.set_batch_size(kRowsAtOnce);
  rows.set_pre_buffer(false);

  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(checked(arrow::io::ReadableFile::Open(STDIN_FILENO)), pages));
  std::unique_ptr<parquet::arrow::FileReader> file = checked(builder.properties(rows)->Build());
  std::unique_ptr<arrow::RecordBatchReader> batches = checked(file->GetRecordBatchReader());
  while (std::shared_ptr<arrow::RecordBatch> batch = checked(batches->Next())) {
    check(batch->ValidateFull());
    std::shared_ptr<arrow::StructArray> records = checked(batch->ToStructArray());
    for (int64_t row = 0; row < records->length(); ++row)
      std::cout << objectOf(*records, row).dump() << '\n';
  }
}

} // namespace

int main() {
  std::ios::sync_with_stdio(false);
  try {
    convert();
    return std::cout.flush() ? 0 : 1;
  } catch (const std::exception &error) {
    std::cerr << error.what();
    return 1;
  }
}
