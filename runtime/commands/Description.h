#pragma once

#include "runtime/session/Session.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

/// What `info --json` prints, and one of its entries.
Json describeModel(const Session &session);
Json describeEntry(const Manifest &manifest, const Entry &entry);

/// The same for people.
std::string formatModel(const Json &model);
std::string formatEntry(const Json &entry);

} // namespace weft::runtime
