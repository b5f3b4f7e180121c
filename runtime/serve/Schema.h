// JSON Schema, as far as routes need it. A request is checked against what is published, so the
// two cannot disagree.

#pragma once

#include "runtime/serve/Http.h"
#include "runtime/support/Json.h"

namespace weft::runtime::schema {

Json ofType(const char *type);
Json text(size_t least = 0);
Json integer(int64_t least, int64_t most);
Json number(double least, double most);
Json oneOf(std::vector<Json> values);
Json listOf(Json items, size_t least = 0);
/// One that is not `isOpen` has no other members.
Json object(const std::map<std::string, Json> &members,
            const std::vector<std::string> &required = {}, bool isOpen = false);
/// An object that has all its members.
Json record(const std::map<std::string, Json> &members);
Json anyOf(std::vector<Json> forms);
Json orNull(Json form);
Json with(Json form, const char *keyword, Json value);
Json described(Json form, const std::string &description);

/// Throws `HttpError`. `path` names `value` within the body.
void check(const Json &value, const Json &form, const std::string &path = "");
/// The query of a request, as the object that `form` describes.
Json readQuery(const HttpRequest &request, const Json &form);

} // namespace weft::runtime::schema
