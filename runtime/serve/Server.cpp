#include "runtime/serve/Server.h"

#include "runtime/serve/Access.h"
#include "runtime/serve/Body.h"
#include "runtime/serve/HttpServer.h"
#include "runtime/serve/Service.h"
#include "runtime/support/PartTable.h"

#include <csignal>
#include <thread>

namespace weft::runtime {
namespace {

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc23-extensions"
// clang-format off
constexpr unsigned char kPageHtml[] = {
#embed "page/index.html"
};
constexpr unsigned char kPageScript[] = {
#embed "page/page.js"
};
constexpr unsigned char kPageStyle[] = {
#embed "page/page.css"
};
// clang-format on
#pragma clang diagnostic pop

/// Loads what the tasks and entries need that the weights suit, and gives those their routes.
void addModelRoutes(Service &service) {
  const Manifest &manifest = service.manifest();
  PredictOptions &model = service.model;
  std::map<int, std::string> paths;
  for (const Entry &entry : manifest.entries)
    paths[entry.function] = "/call/" + entry.name;
  for (const Task &task : manifest.tasks)
    if (task.predict)
      paths[*task.predict] = "/predict/" + task.name;
  auto attempt = [&](int function, const std::function<void()> &action) {
    try {
      if (paths.contains(function))
        action();
      return;
    } catch (const UserError &error) {
      notice("{} is not served: {}", paths[function], error.what());
    } catch (const UsageError &error) {
      notice("{} is not served: {}", paths[function], error.what());
    }
    paths.erase(function);
  };

  requireWeights(manifest, model);
  if (!model.weights.empty()) {
    Weights weights(model.weights);
    weights.loadSizes(service.session);
    for (int function : allFunctions(manifest))
      attempt(function, [&] {
        // Loading tells the same.
        Redirection quiet(nullptr, [](std::string_view) {});
        weights.expectTrained(manifest, function);
      });
  }
  auto served = std::views::keys(paths);
  setParameters(service.session, model, Weights::Use::InPlace,
                std::vector(served.begin(), served.end()));
  std::shared_ptr<const Vocabularies> labels = findVocabularies(model);
  model.open = {findTokenizer(manifest, model), labels ? labels : std::make_shared<Vocabularies>()};
  model.tokenizer.clear();
  model.markers = false;
  model.seed.reset();
  model.isForeign = true;

  for (const Task &task : manifest.tasks)
    if (const RouteKind *kind =
            findPart(kLinkedRoutes, [&](const RouteKind &each) { return each.suits(task); }))
      attempt(*task.predict, [&] { kind->add(service, task); });
  for (const Entry &entry : manifest.entries)
    attempt(entry.function, [&] { addCallRoute(service, entry); });
  if (service.routes.empty())
    fail("there is nothing to serve: that needs an entry, or a task that predicts");
}

class Router : public HttpHandler {
public:
  Router(Service &service, HttpServer &server, const Access &access)
      : service(service), server(server), access(access) {
    addOwnRoutes();
  }

  void screen(const HttpRequest &request) override {
    access.checkOrigin(request);
    const Route *route = find(request);
    if (!route || !route->isPublic)
      access.checkKey(request);
    if (!route)
      throw HttpError(Status::NotFound,
                      formatted("this model has no route {:.100}; /openapi.json lists them",
                                printable(request.path)));
    if (route->isPost() ? request.method != "POST"
                        : request.method != "GET" && request.method != "HEAD")
      throw HttpError(Status::MethodNotAllowed,
                      formatted("{} takes {}", route->path, route->isPost() ? "POST" : "GET"), "",
                      {{"Allow", route->isPost() ? "POST" : "GET, HEAD"}});
    if (route->isPost())
      checkBodyType(request);
    checkQueue(*route);
  }

  void handle(HttpRequest request, std::shared_ptr<Reply> reply) override {
    const Route &route = *find(request);
    try {
      // Others may have come while the body did.
      checkQueue(route);
    } catch (const HttpError &error) {
      reply->send(refuse(request, error), /*isWhole=*/true);
      return;
    }
    auto exchange =
        std::make_shared<Exchange>(route.path, route.isPost(), std::move(reply), service.telemetry);
    if (route.isPost())
      server.aside(
          [&route, exchange, request = std::move(request)] { answer(route, request, exchange); });
    else
      answer(route, request, exchange);
  }

  HttpResponse refuse(const HttpRequest &request, const HttpError &error) override {
    service.telemetry.countRequest(find(request) ? request.path : "", error.status, 0);
    return responseTo(error);
  }

private:
  const Route *find(const HttpRequest &request) const {
    auto route = std::ranges::find(service.routes, request.path, &Route::path);
    return route == service.routes.end() ? nullptr : &*route;
  }

  void checkQueue(const Route &route) const {
    const ServeOptions &options = service.options;
    if (route.isPost() && service.telemetry.inFlight >= options.batch + options.maxQueue)
      throw HttpError(Status::TooManyRequests,
                      formatted("{} requests are waiting, which is --max-queue", options.maxQueue));
  }

  static void answer(const Route &route, const HttpRequest &request,
                     const std::shared_ptr<Exchange> &exchange) {
    try {
      Redirection notes(nullptr, exchange->noteTaker());
      Inquiry inquiry{exchange, {}, {}, {}};
      if (exchange->isOver())
        return;
      if (route.isPost())
        readBody(route, request, inquiry);
      route.answer(inquiry);
    } catch (const std::exception &) {
      exchange->fail();
    }
  }

  /// One with no summary is not in the description.
  Route &addGet(const std::string &path, const std::string &summary, const std::string &type,
                Json form, std::function<std::string()> body) {
    return service.routes.emplace_back(
        Route{.path = path,
              .summary = summary,
              .response = std::move(form),
              .answer = [=, body = std::move(body)](
                            Inquiry &inquiry) { inquiry.exchange->send({body(), type}); },
              .responseType = type});
  }

  void addOwnRoutes() {
    using namespace schema;
    constexpr const char *kJson = "application/json";
    auto addFile = [&](const char *path, const char *type, std::span<const unsigned char> bytes) {
      addGet(path, "", formatted("{}; charset=utf-8", type), nullptr, [bytes] {
        return std::string(bytes.begin(), bytes.end());
      }).isPublic = true;
    };
    addFile("/", "text/html", kPageHtml);
    addFile("/page.js", "text/javascript", kPageScript);
    addFile("/page.css", "text/css", kPageStyle);
    addGet("/health", "Whether the server is up", kJson, record({{"status", oneOf({"ok"})}}), [] {
      return R"({"status":"ok"})";
    }).isPublic = true;
    addGet("/metrics", "Counts and timings, for Prometheus", "text/plain; version=0.0.4", text(),
           [this] { return service.telemetry.describe(server.connections()); });

    Json card = {{"id", service.modelName()},
                 {"object", "model"},
                 {"created", std::time(nullptr)},
                 {"owned_by", "weft"}};
    Json cardForm = record({{"id", text()},
                            {"object", oneOf({"model"})},
                            {"created", ofType("integer")},
                            {"owned_by", text()}});
    addGet("/v1/models", "The model that is served", kJson,
           record({{"object", oneOf({"list"})}, {"data", listOf(cardForm)}}),
           [card] { return dumpJson({{"object", "list"}, {"data", Json::array({card})}}); });
    addGet("/v1/models/" + service.modelName(), "", kJson, nullptr,
           [card] { return dumpJson(card); });
    addGet("/openapi.json", "", kJson, nullptr,
           [text = dumpJson(describeRoutes(service, access.hasKey()))] { return text; });
  }

  Service &service;
  HttpServer &server;
  const Access &access;
};

} // namespace

void serve(Session &session, const PredictOptions &model, const ServeOptions &options,
           PredictCommand predict) {
  if (!std::ranges::all_of(options.model, [](uint8_t byte) {
        return std::isalnum(byte) ||
               std::string_view("-_./:@").find(byte) != std::string_view::npos;
      }))
    fail<UsageError>("--name: expected letters, digits and any of -_./:@");
  HttpServer server(options.host, options.port,
                    {static_cast<size_t>(options.maxConnections),
                     static_cast<size_t>(options.maxBodyMib) << 20, options.timeout});
  Access access(options, server.isLoopback());
  server.bind();
  Service service{session, options, model, std::move(predict)};
  addModelRoutes(service);
  Router router(service, server, access);
  emit(formatted("Listening on {}\n", server.listen()));
  // Whoever read that line may have gone.
  std::signal(SIGPIPE, SIG_IGN);
  std::jthread network([&] {
    server.run(router);
    service.worker.stop();
  });
  service.worker.run();
}

} // namespace weft::runtime
