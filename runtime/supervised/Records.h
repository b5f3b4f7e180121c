#pragma once

#include "runtime/data/Columns.h"
#include "runtime/io/JsonRecords.h"

namespace weft::runtime {

/// As `findMember`, but refuses an object that has none of `keys`.
const Json &requireMember(const Json &object, std::initializer_list<std::string_view> keys,
                          const Place &place);
/// A string or a number as text. Anything else is refused, as the value of `key`.
std::string textOf(const Json &value, std::string_view key, const Place &place);
/// Null unless the object has a string or a number as its ID.
Json idOf(const Json &object);

} // namespace weft::runtime
