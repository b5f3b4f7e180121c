#include "runtime/serve/Telemetry.h"

#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

void Telemetry::Histogram::add(double seconds) {
  for (size_t bucket = 0; bucket < kBounds.size(); ++bucket)
    within[bucket] += seconds <= kBounds[bucket];
  ++count;
  sum += seconds;
}

void Telemetry::Histogram::describe(const char *name, const std::string &labels,
                                    std::string &text) const {
  std::string before = labels.empty() ? "" : labels + ",",
              alone = labels.empty() ? "" : "{" + labels + "}";
  for (size_t bucket = 0; bucket < kBounds.size(); ++bucket)
    appendFormatted(text, "{}_bucket{{{}le=\"{}\"}} {}\n", name, before, kBounds[bucket],
                    within[bucket]);
  appendFormatted(text, "{0}_bucket{{{1}le=\"+Inf\"}} {3}\n{0}_sum{2} {4}\n{0}_count{2} {3}\n",
                  name, before, alone, count, sum);
}

void Telemetry::countRequest(const std::string &route, Status status, double seconds) {
  std::scoped_lock lock(mutex);
  ++requests[{route, status}];
  if (status == Status::Ok)
    durations[route].add(seconds);
}

void Telemetry::countFirstToken(double seconds) {
  std::scoped_lock lock(mutex);
  firstTokens.add(seconds);
}

std::string Telemetry::describe(size_t connections) {
  std::string text;
  auto begin = [&](std::string_view name, const char *type, const char *help) {
    appendFormatted(text, "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  };
  auto figure = [&](std::string_view name, int64_t value, const char *help) {
    begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    appendFormatted(text, "{} {}\n", name, value);
  };
  figure("weft_prompt_tokens_total", promptTokens, "Tokens of prompts and of embedded texts.");
  figure("weft_cached_tokens_total", cachedTokens, "Those whose KV cache was there already.");
  figure("weft_generated_tokens_total", generatedTokens, "Tokens that were generated.");
  figure("weft_decode_steps_total", steps, "Calls of the model that all running texts shared.");
  figure("weft_connections", static_cast<int64_t>(connections), "Open connections.");
  figure("weft_requests_in_flight", inFlight, "Requests to the model that await their answers.");
  figure("weft_texts_running", running, "Texts that are being read or generated.");
  figure("weft_texts_waiting", waiting, "Texts that wait for a place in the batch.");
  figure("weft_kv_cache_bytes", kvBytes, "The KV cache of the running texts.");
  figure("weft_prefix_cache_bytes", prefixBytes, "The KV cache that finished prompts keep.");
  if (int64_t resident = residentBytes(); resident > 0)
    figure("process_resident_memory_bytes", resident, "Resident memory.");

  std::scoped_lock lock(mutex);
  begin("weft_requests_total", "counter", "Requests. The status 499 is a client that hung up.");
  for (const auto &[kind, count] : requests)
    appendFormatted(text, "weft_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", kind.first,
                    static_cast<int>(kind.second), count);
  begin("weft_request_seconds", "histogram", "From a request's arrival to its whole answer.");
  for (const auto &[route, histogram] : durations)
    histogram.describe("weft_request_seconds", formatted("route=\"{}\"", route), text);
  begin("weft_first_token_seconds", "histogram",
        "From a request's arrival to a text's first token.");
  firstTokens.describe("weft_first_token_seconds", "", text);
  return text;
}

} // namespace weft::runtime
