// What a request's body is read as.

#pragma once

#include "runtime/serve/Service.h"

namespace weft::runtime {

/// Refuses by its headers a body that no route can read.
void checkBodyType(const HttpRequest &request);
/// Gives `inquiry` the query and the body, which must fit the route.
void readBody(const Route &route, const HttpRequest &request, Inquiry &inquiry);

} // namespace weft::runtime
