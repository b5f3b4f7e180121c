#include "runtime/serve/Service.h"

namespace weft::runtime {

static Json contentOf(const std::string &type, const Json &form) {
  return {{type, {{"schema", form}}}};
}

static Json describeResponses(const Route &route, bool needsKey) {
  std::map<Status, const char *> refusals = {
      {Status::BadRequest, "The request does not fit this description"},
      {Status::Forbidden, "It comes from a page elsewhere, or names another host"},
      {Status::RequestTimeout, "It came too slowly"},
      {Status::ContentTooLarge, "It is too long, or its answer would be"},
      {Status::HeadersTooLarge, "Its headers are too large"},
      {Status::Unavailable, "The server has too many connections, or too little memory"}};
  if (needsKey)
    refusals[Status::Unauthorized] = "It lacks the key";
  if (route.isPost())
    refusals.insert(
        {{Status::UnsupportedMediaType, "Its body is compressed, or of a type that is not read"},
         {Status::TooManyRequests, "The queue is full"}});
  if (route.isPost() && !route.path.starts_with("/v1/"))
    refusals.insert(
        {{Status::Conflict, "Its inputs' sizes, or its parameters, contradict each other"},
         {Status::Unprocessable, "The model cannot take what it holds"}});
  Json responses;
  responses["200"] = {{"description", "The answer"},
                      {"content", contentOf(route.responseType, route.response)}};
  if (route.streams)
    responses["200"]["content"]["text/event-stream"] = Json::object();
  for (auto [status, meaning] : refusals)
    responses[std::to_string(static_cast<int>(status))] = {
        {"description", meaning},
        {"content", contentOf("application/json", {{"$ref", "#/components/schemas/Error"}})}};
  return responses;
}

static Json describeOperation(const Route &route, bool needsKey) {
  Json operation = {{"summary", route.summary}, {"responses", describeResponses(route, needsKey)}};
  if (route.isPost())
    operation["requestBody"] = {{"required", true},
                                {"content", contentOf("application/json", route.request)}};
  for (const auto &[name, form] : route.query.at("properties").items())
    operation["parameters"].push_back({{"name", name}, {"in", "query"}, {"schema", form}});
  if (route.queryForText) {
    std::string text =
        "A body that is not sent as JSON is read as the command reads its input, and "
        "gets what the command writes.";
    for (std::string_view before = " It may have the parameters ";
         const auto &[name, form] : route.queryForText->at("properties").items())
      appendFormatted(text, "{}`{}`", std::exchange(before, ", "), name);
    operation["description"] = text;
  }
  if (needsKey)
    operation["security"].push_back({{"key", Json::array()}});
  return operation;
}

Json describeRoutes(const Service &service, bool needsKey) {
  using namespace schema;
  Json description = {
      {"openapi", "3.1.0"},
      {"info", {{"title", service.modelName()}, {"version", service.options.version}}}};
  for (const Route &route : service.routes)
    if (!route.summary.empty())
      description["paths"][route.path][route.isPost() ? "post" : "get"] =
          describeOperation(route, needsKey && !route.isPublic);
  description["components"]["schemas"]["Error"] =
      record({{"error", record({{"message", text()},
                                {"type", text()},
                                {"param", orNull(text())},
                                {"code", orNull(text())}})}});
  if (needsKey)
    description["components"]["securitySchemes"]["key"] = {{"type", "http"}, {"scheme", "bearer"}};
  return description;
}

} // namespace weft::runtime
