#pragma once

#include "runtime/serve/Http.h"

#include <functional>
#include <memory>

namespace weft::runtime {

/// Its calls come on the server's thread, which serves no connection meanwhile.
class HttpHandler {
public:
  virtual ~HttpHandler() = default;
  /// Sees a request before its body is read, and throws `HttpError` to refuse it.
  virtual void screen(const HttpRequest &request) = 0;
  virtual void handle(HttpRequest request, std::shared_ptr<Reply> reply) = 0;
  /// The response to a request that does not get to `handle`.
  virtual HttpResponse refuse(const HttpRequest &request, const HttpError &error) = 0;
};

/// Keeps the connections of HTTP/1.1 within their limits, on one thread that never waits for one.
class HttpServer {
public:
  struct Limits {
    size_t connections, bodyBytes;
    /// For a request's head, for its body, and for taking what is sent.
    int seconds;
  };

  /// `host` is an IP address, or "localhost". Nothing is opened yet.
  HttpServer(const std::string &host, int port, Limits limits);
  ~HttpServer();

  bool isLoopback() const;
  void bind();
  /// From now on, a first SIGTERM or SIGINT only ends `run`. Returns the URL.
  std::string listen();
  /// Returns after such a signal, once the requests in flight have their answers.
  void run(HttpHandler &handler);

  /// These two are for the handler. Work that is put `aside` runs on other threads.
  void aside(std::function<void()> work);
  size_t connections() const;

private:
  class Connection;
  struct State;
  std::unique_ptr<State> state;
};

} // namespace weft::runtime
