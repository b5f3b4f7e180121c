// What routes are, and what they work with.

#pragma once

#include "runtime/serve/Schema.h"
#include "runtime/serve/Server.h"
#include "runtime/serve/Worker.h"

namespace weft::runtime {

/// A request that fits its route.
struct Inquiry {
  std::shared_ptr<Exchange> exchange;
  Json query;
  /// It has one of these: JSON, or the text that a command would read.
  std::optional<Json> body;
  std::string text;
  /// That of a file with the body's type, if the type says that it is a table.
  std::string extension = {};
};

struct Route {
  std::string path, summary;
  /// JSON Schemas. A route with no `request` is for GET, and is answered at once.
  Json request = nullptr, response = nullptr;
  std::function<void(Inquiry &)> answer = nullptr;
  /// Of a request with JSON. If there is the second, the route also takes text, with those.
  Json query = schema::object({});
  std::optional<Json> queryForText = {};
  std::string responseType = "application/json";
  bool streams = false, isPublic = false;

  bool isPost() const { return !request.is_null(); }
};

struct Service {
  Session &session;
  const ServeOptions &options;
  /// With the tokenizer and the labels open.
  PredictOptions model;
  PredictCommand predict;
  Telemetry telemetry = {};
  Worker worker{session, options.maxTokens};
  std::vector<Route> routes = {};

  const Manifest &manifest() const { return session.manifest(); }
  std::string modelName() const { return options.model.empty() ? manifest().model : options.model; }
  bool hasRoute(const std::string &path) const {
    return std::ranges::count(routes, path, &Route::path) > 0;
  }
};

/// The routes of some tasks, which are linked only if the model has such a task.
struct RouteKind {
  bool (*suits)(const Task &);
  void (*add)(Service &, const Task &);
};

extern "C" {
extern const RouteKind kTextRoutes, kRecordRoutes;
/// The part table of those in this program.
extern const RouteKind *const kLinkedRoutes[];
}

void addCallRoute(Service &service, const Entry &entry);
/// `/v1/embeddings` or `/v1/rerank`, if the task is for one.
void addScoringRoutes(Service &service, const Task &task);

Json describeRoutes(const Service &service, bool needsKey);

} // namespace weft::runtime
