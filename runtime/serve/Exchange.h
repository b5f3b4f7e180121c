#pragma once

#include "runtime/serve/Telemetry.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <chrono>

namespace weft::runtime {

/// A request that awaits its answer. One thread at a time has it.
class Exchange {
public:
  /// One that `isForModel` counts as in flight.
  Exchange(std::string route, bool isForModel, std::shared_ptr<Reply> reply, Telemetry &telemetry);
  Exchange(const Exchange &) = delete;
  ~Exchange();

  void send(HttpResponse response);
  /// Server-sent events, each with one of `data`.
  void sendEvents(const std::vector<std::string> &data, bool isLast);
  /// Answers with the exception that is being handled.
  void fail();
  /// Whether it is answered, or nobody waits for it.
  bool isOver() const { return hasEnded || reply->hasHungUp(); }

  /// Takes what the command would tell, for the response's headers. It may quote the request, so it
  /// must not be logged.
  Redirection::Sink noteTaker();
  double seconds() const;

private:
  void end(Status status);

  std::string route;
  bool isForModel;
  std::shared_ptr<Reply> reply;
  Telemetry &telemetry;
  std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();
  Headers notes;
  bool isStreaming = false, hasEnded = false;
};

/// Bytes that are not UTF-8 become U+FFFD.
std::string dumpJson(const Json &json);
/// With OpenAI's body.
HttpResponse responseTo(const HttpError &error);

} // namespace weft::runtime
