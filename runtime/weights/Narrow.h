#pragma once

// Parameters that are stored in fewer than 32 bits.

#include "runtime/session/Session.h"
#include "runtime/weights/Safetensors.h"

namespace weft::runtime {

/// What a balance's name begins with. No name that a model gives has a slash.
inline constexpr std::string_view kBalancePrefix = "balance/";
inline bool isBalance(std::string_view parameter) { return parameter.starts_with(kBalancePrefix); }

/// How one parameter is stored. All but `type` are for a quantised one.
struct ParameterStorage {
  StoredType type = StoredType::Word;
  Shape shape = {};
  /// The axes of a row, in rising order.
  std::vector<int> along = {};
  /// The tensor that each row is to be multiplied by, if any.
  std::string balance = {};

  static ParameterStorage of(const Session &session, int parameter);

  QuantizedRow row() const;
  int64_t rows() const { return elementCount(shape) / row().length; }
  /// In the file, where zeros follow the rows, so that the next tensor can be mapped too.
  int64_t paddedBytes() const;
  /// In the parameter's own order of elements: where each row starts, and how far from there each
  /// of its elements is.
  std::vector<int64_t> rowStarts() const;
  std::vector<int64_t> rowOffsets() const;

  bool operator==(const ParameterStorage &) const = default;
};

/// By name. Those in f32 are left out.
using StorageByName = std::map<std::string, ParameterStorage>;

/// From and to the `storage` of the config at `path`.
StorageByName parseStorage(const nlohmann::json &json, const Path &path);
nlohmann::json toJson(const StorageByName &storage);

/// The types of safetensors. Any but the two of 16 bits gives `Word`.
const char *dtypeOf(StoredType type);
StoredType storedTypeOf(const StoredTensor &tensor);

/// Whether the program was built for quantised weights, and so cannot draw its own or train them.
bool readsQuantized(const Manifest &manifest);

/// What keeps a kernel from taking these rows, or nothing.
std::string_view faultOfRows(const ParameterStorage &storage, std::string_view bytes);

/// The reals that a parameter stands for, however it is stored.
std::vector<float> readReals(Session &session, int parameter);

/// Gives the quantised parameters random rows, which are good only for timing.
void drawQuantized(Session &session, uint64_t seed);

} // namespace weft::runtime
