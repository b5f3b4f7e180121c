#include "runtime/serve/Exchange.h"

#include "runtime/support/Failure.h"

namespace weft::runtime {

std::string dumpJson(const Json &json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

static HttpResponse withUsualHeaders(HttpResponse response) {
  response.headers.insert(
      response.headers.end(),
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
                                   "connect-src 'self'; img-src data:; "
                                   "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"}});
  return response;
}

HttpResponse responseTo(const HttpError &error) {
  static const std::map<Status, const char *> kCodes = {
      {Status::Unauthorized, "invalid_api_key"},
      {Status::NotFound, "unknown_url"},
      {Status::ContentTooLarge, "request_too_large"},
      {Status::TooManyRequests, "rate_limit_exceeded"}};
  Json body = {{"message", error.what()},
               {"type", error.status >= Status::InternalError     ? "server_error"
                        : error.status == Status::TooManyRequests ? "rate_limit_error"
                                                                  : "invalid_request_error"},
               {"param", error.parameter.empty() ? Json() : Json(error.parameter)},
               {"code", kCodes.contains(error.status) ? Json(kCodes.at(error.status)) : Json()}};
  if (error.status == Status::ContentTooLarge &&
      (error.parameter == "messages" || error.parameter == "prompt"))
    body["code"] = "context_length_exceeded";
  HttpResponse response{
      .body = dumpJson({{"error", body}}) + '\n', .status = error.status, .headers = error.headers};
  if (error.status == Status::TooManyRequests || error.status == Status::Unavailable)
    response.headers.emplace_back("Retry-After", "1");
  return withUsualHeaders(std::move(response));
}

/// OpenAI's clients expect 400 for any fault of theirs, and would retry after 409.
static HttpError currentHttpError(bool isOpenAi) {
  Status conflict = isOpenAi ? Status::BadRequest : Status::Conflict;
  try {
    throw;
  } catch (const HttpError &error) {
    return error;
  } catch (const LengthError &error) {
    return {Status::ContentTooLarge, error.what()};
  } catch (const MemoryError &error) {
    return {Status::Unavailable, error.what()};
  } catch (const std::bad_alloc &) {
    return {Status::Unavailable, "out of memory"};
  } catch (const ShapeError &error) {
    return {conflict, error.what()};
  } catch (const UsageError &error) {
    return {conflict, error.what()};
  } catch (const UserError &error) {
    return {isOpenAi ? Status::BadRequest : Status::Unprocessable, error.what()};
  } catch (const std::exception &) {
    return {Status::InternalError, currentFailure().message};
  }
}

Exchange::Exchange(std::string route, bool isForModel, std::shared_ptr<Reply> reply,
                   Telemetry &telemetry)
    : route(std::move(route)), isForModel(isForModel), reply(std::move(reply)),
      telemetry(telemetry) {
  telemetry.inFlight += isForModel;
}

Exchange::~Exchange() { end(Status::ClientHungUp); }

void Exchange::end(Status status) {
  if (std::exchange(hasEnded, true))
    return;
  telemetry.inFlight -= isForModel;
  telemetry.countRequest(route, reply->hasHungUp() ? Status::ClientHungUp : status, seconds());
}

double Exchange::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - arrival).count();
}

Redirection::Sink Exchange::noteTaker() {
  return [this](std::string_view line) {
    constexpr size_t kMostNotes = 8;
    constexpr std::string_view kLabel = "note: ";
    if (line.starts_with(kLabel))
      line.remove_prefix(kLabel.size());
    std::string ascii(line.substr(0, 400));
    std::ranges::replace_if(ascii, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
    if (notes.size() < kMostNotes)
      notes.emplace_back("Weft-Note", ascii);
  };
}

void Exchange::send(HttpResponse response) {
  end(response.status);
  response.headers = notes;
  reply->send(withUsualHeaders(std::move(response)), /*isWhole=*/true);
}

void Exchange::sendEvents(const std::vector<std::string> &data, bool isLast) {
  std::string events;
  for (const std::string &one : data)
    appendFormatted(events, "data: {}\n\n", one);
  if (isLast)
    end(Status::Ok);
  if (std::exchange(isStreaming, true)) {
    reply->sendMore(std::move(events), isLast);
    return;
  }
  // The second tells nginx to pass each event on at once.
  notes.emplace_back("X-Accel-Buffering", "no");
  reply->send(withUsualHeaders({std::move(events), "text/event-stream", Status::Ok, notes}),
              isLast);
}

void Exchange::fail() {
  if (hasEnded)
    return;
  HttpResponse response = responseTo(currentHttpError(route.starts_with("/v1/")));
  end(response.status);
  if (isStreaming)
    reply->sendMore("data: " + response.body + '\n', /*isLast=*/true);
  else
    reply->send(std::move(response), /*isWhole=*/true);
}

} // namespace weft::runtime
