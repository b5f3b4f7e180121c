// Requests and responses, apart from the library that reads and writes them.

#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::runtime {

enum class Status : uint16_t {
  Ok = 200,
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  MethodNotAllowed = 405,
  RequestTimeout = 408,
  Conflict = 409,
  ContentTooLarge = 413,
  UnsupportedMediaType = 415,
  Unprocessable = 422,
  TooManyRequests = 429,
  HeadersTooLarge = 431,
  /// Never sent. It is what nginx logs.
  ClientHungUp = 499,
  InternalError = 500,
  Unavailable = 503
};

struct HttpRequest {
  std::string method, path;
  /// A name with no `=` has no value.
  std::vector<std::pair<std::string, std::optional<std::string>>> query;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;

  std::string header(const std::string &name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpResponse {
  std::string body, type = "application/json";
  Status status = Status::Ok;
  Headers headers = {};
};

class HttpError : public std::runtime_error {
public:
  HttpError(Status status, const std::string &message, std::string parameter = "",
            Headers headers = {})
      : std::runtime_error(message), status(status), parameter(std::move(parameter)),
        headers(std::move(headers)) {}

  Status status;
  /// The part of the request that is at fault, if one is.
  std::string parameter;
  Headers headers;
};

/// The way back to a client. Any one thread at a time may use it.
class Reply {
public:
  virtual ~Reply() = default;
  /// If it is not `whole`, its body goes on in `sendMore`.
  virtual void send(HttpResponse response, bool isWhole) = 0;
  virtual void sendMore(std::string body, bool isLast) = 0;
  virtual bool hasHungUp() const = 0;
};

} // namespace weft::runtime
