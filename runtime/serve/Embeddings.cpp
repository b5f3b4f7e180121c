// `/v1/embeddings` and `/v1/rerank`. The texts of all their requests share batches.

#include "runtime/fields/FieldSet.h"
#include "runtime/generate/TextTask.h"
#include "runtime/io/Base64.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/predict/Answers.h"
#include "runtime/serve/Records.h"
#include "runtime/session/Outputs.h"

#include <bit>
#include <numeric>

namespace weft::runtime {
namespace {

/// The texts of a request, and one output of each.
struct Scoring {
  std::shared_ptr<Exchange> exchange;
  Batch examples;
  std::function<std::string(const Scoring &)> spell;
  int64_t tokens = 0;
  int done = 0;
  /// The bits of floats.
  std::vector<int32_t> values = {};
};

class ScoringLane : public Lane {
public:
  ScoringLane(Service &service, const Task &task, int output)
      : service(service), task(task), function(service.manifest().functions[*task.predict]),
        output(output) {}

  void add(std::shared_ptr<Scoring> request) { requests.push_back(std::move(request)); }

  bool step() override {
    std::erase_if(requests, [](const auto &request) { return request->exchange->isOver(); });
    std::vector<Part> parts;
    for (int room = task.batch; room > 0 && parts.size() < requests.size();) {
      Scoring &request = *requests[parts.size()];
      parts.push_back({&request, std::min(room, request.examples.examples - request.done)});
      room = function.readsAcrossBatch ? 0 : room - parts.back().count;
    }
    if (parts.empty())
      return false;
    run(parts);
    // A long request takes turns with the others.
    std::ranges::rotate(requests, requests.begin() + std::ssize(parts));
    return true;
  }

private:
  struct Part {
    Scoring *request;
    int count;
  };

  void run(std::span<const Part> parts) {
    const Frame *frame = nullptr;
    try {
      frame = &call(parts);
    } catch (const std::exception &) {
      if (parts.size() == 1)
        parts[0].request->exchange->fail();
      else
        for (const Part &part : parts)
          run({&part, 1});
      return;
    }
    for (int row = 0; auto [request, count] : parts) {
      for (int end = row + count; row < end; ++row)
        std::ranges::copy(outputOf(function, *frame, output, row),
                          std::back_inserter(request->values));
      request->done += count;
      if (request->done == request->examples.examples)
        request->exchange->send({request->spell(*request)});
    }
  }

  const Frame &call(std::span<const Part> parts) {
    batch.clear();
    std::deque<OwnMoment> moments;
    std::vector<const OwnMoment *> own;
    for (auto [request, count] : parts)
      for (int example = request->done; example < request->done + count; ++example) {
        batch.addFrom(request->examples, example);
        own.push_back(&moments.emplace_back(OwnMoment{.example = example}));
      }
    Memory none(Memory::Mode::Off);
    const Frame &frame = service.session.run(*task.predict, batch, none, {.own = own});
    expectFinitePredictions(function, frame, batch);
    return frame;
  }

  Service &service;
  const Task &task;
  const Function &function;
  int output;
  std::vector<std::shared_ptr<Scoring>> requests;
  Batch batch;
};

/// A task that reads one text or one pair.
struct Scorer {
  Service &service;
  const Task &task;
  const Stage &stage;
  ScoringLane &lane;

  /// Each record has `text`, and perhaps `pair`.
  void encodeFields(const std::string &records, bool hasPairs, Batch &batch) const {
    DataOptions data = dataOptions(service.manifest(), task, service.model);
    data.source = {.paths = {"the input"}, .contents = std::make_shared<std::string>(records)};
    data.columns = {"text", hasPairs ? "pair" : "", ""};
    data.keepsEmptyTexts = true;
    FieldSet fields(service.manifest(), task, data, std::array{&stage});
    fields.read([&](const Record &record, const std::optional<Example> &example) {
      if (!example)
        fail("{}: has no tokens", record.place.text());
      batch.places.push_back(record.place);
      Unseen unseen;
      fields.expand(
          FieldSet::Part::Cheap,
          std::vector<std::span<const int32_t>>(example->fields.begin(), example->fields.end()),
          batch, unseen);
      ++batch.examples;
    });
    fields.finish();
  }

  void encodeLines(const Json &texts, Batch &batch) const {
    TextTask run(service.session, task, service.model);
    for (Place place{std::make_shared<std::string>("the input")}; const std::string text : texts) {
      ++place.line;
      std::vector<int32_t> tokens = run.textTemplate().around(run.encode(text, place));
      run.checkLength(place, tokens.size());
      run.addResult(batch, 0, tokens);
      batch.places.push_back(place);
      ++batch.examples;
    }
  }

  /// With a `query`, each text is the second of a pair.
  void start(Inquiry &inquiry, const Json &texts, const Json &query,
             std::function<std::string(const Scoring &)> spell) const {
    checkRecordCount(texts.size());
    auto request = std::make_shared<Scoring>(inquiry.exchange, Batch(), std::move(spell));
    if (stage.name == "lines") {
      encodeLines(texts, request->examples);
    } else {
      if (query.dump().size() * texts.size() > size_t{1} * service.options.maxBodyMib << 20)
        fail<LengthError>(
            "with the query before each document, the texts are larger than --max-body");
      std::string records;
      for (const Json &text : texts)
        records += (query.is_null() ? Json{{"text", text}} : Json{{"text", query}, {"pair", text}})
                       .dump() +
                   '\n';
      encodeFields(records, !query.is_null(), request->examples);
    }
    const Field &tokens = request->examples.fields.at(stage.results.front());
    for (int example = 0; example < request->examples.examples; ++example)
      if (std::ssize(tokens.elements(example)) > service.options.maxTokens)
        fail<LengthError>("{}: has {} tokens, and the server's --max-tokens is {}",
                          request->examples.describe(example), tokens.elements(example).size(),
                          service.options.maxTokens);
    service.telemetry.promptTokens += request->tokens = std::ssize(tokens.elements());
    service.worker.admit([&lane = lane, request] { lane.add(request); });
  }

  Json listOf(const Scoring &request) const {
    return {{"object", "list"},
            {"model", service.modelName()},
            {"usage", {{"prompt_tokens", request.tokens}, {"total_tokens", request.tokens}}}};
  }

  /// Written by hand, since a tree of JSON would take a tenth of the model's time.
  std::string spellEmbeddings(const Scoring &request, bool inBase64) const {
    std::string text = dumpJson(listOf(request));
    text.back() = ',';
    text += R"("data":[)";
    size_t width = request.values.size() / request.done;
    for (int index = 0; index < request.done; ++index) {
      appendFormatted(text, R"({}{{"object":"embedding","index":{},"embedding":)",
                      index > 0 ? "," : "", index);
      std::span<const int32_t> row = std::span(request.values).subspan(index * width, width);
      if (inBase64) {
        text += '"' + encodeBase64({reinterpret_cast<const char *>(row.data()), row.size_bytes()}) +
                "\"}";
        continue;
      }
      for (char before = '['; int32_t bits : row)
        formatReal(std::bit_cast<float>(bits), text += std::exchange(before, ','));
      text += "]}";
    }
    return text + "]}\n";
  }

  void embed(Inquiry &inquiry) const {
    Json &body = *inquiry.body;
    start(inquiry, body["input"].is_string() ? Json::array({body["input"]}) : body["input"],
          nullptr, [*this, inBase64 = body["encoding_format"] == "base64"](const Scoring &request) {
            return spellEmbeddings(request, inBase64);
          });
  }

  void rerank(Inquiry &inquiry) const {
    Json &body = *inquiry.body, texts;
    for (const Json &document : body["documents"])
      texts.push_back(document.is_string() ? document : document["text"]);
    size_t most = body["top_n"].is_null() ? texts.size() : body["top_n"].get<size_t>();
    auto spell = [*this, most, shown = body["return_documents"] == true ? texts : Json()](
                     const Scoring &request) {
      std::vector<int> order(request.done);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](int index) {
        return std::pair(-std::bit_cast<float>(request.values[index]), index);
      });
      Json answer = listOf(request);
      for (int index : order | std::views::take(most)) {
        Json &result = answer["results"].emplace_back(
            Json{{"index", index}, {"relevance_score", shortestReal(request.values[index])}});
        if (!shown.is_null())
          result["document"]["text"] = shown[index];
      }
      return dumpJson(answer) + '\n';
    };
    start(inquiry, texts, body["query"], spell);
  }
};

Json listSchema(const char *key, Json item) {
  using namespace schema;
  Json count = ofType("integer");
  return record({{"object", oneOf({"list"})},
                 {"model", text()},
                 {"usage", record({{"prompt_tokens", count}, {"total_tokens", count}})},
                 {key, listOf(std::move(item))}});
}

Route embeddingRoute(const Scorer &scorer, int64_t width) {
  using namespace schema;
  Json request = object({{"model", text()},
                         {"input", anyOf({text(1), listOf(text(1), 1)})},
                         {"encoding_format", orNull(oneOf({"float", "base64"}))},
                         {"dimensions", orNull(oneOf({width}))},
                         {"user", orNull(text())}},
                        {"input"});
  request["examples"].push_back({{"input", "Some text."}});
  return {"/v1/embeddings", "Embeds texts, as OpenAI's route does", request,
          listSchema("data", record({{"object", oneOf({"embedding"})},
                                     {"index", ofType("integer")},
                                     {"embedding", anyOf({listOf(ofType("number")), text()})}})),
          [scorer](Inquiry &inquiry) { scorer.embed(inquiry); }};
}

Route rerankingRoute(const Scorer &scorer) {
  using namespace schema;
  Json document = record({{"text", text()}});
  Json request = object({{"model", text()},
                         {"query", text()},
                         {"documents", listOf(anyOf({text(), document}), 1)},
                         {"top_n", orNull(integer(1, INT32_MAX))},
                         {"return_documents", orNull(ofType("boolean"))}},
                        {"query", "documents"});
  request["examples"].push_back(
      {{"query", "A question?"}, {"documents", Json::array({"One text.", "Another."})}});
  return {"/v1/rerank", "Orders documents by how well they answer a query", request,
          listSchema("results", object({{"index", ofType("integer")},
                                        {"relevance_score", ofType("number")},
                                        {"document", document}},
                                       {"index", "relevance_score"})),
          [scorer](Inquiry &inquiry) { scorer.rerank(inquiry); }};
}

} // namespace

void addScoringRoutes(Service &service, const Task &task) {
  const Manifest &manifest = service.manifest();
  const Function &function = manifest.functions[task.predict.value()];
  std::vector<const Stage *> stages =
      neededStages(manifest, task, std::array{*task.predict}, /*withSamplers=*/false);
  if (stages.size() != 1 || (stages[0]->name != "text_field" && stages[0]->name != "lines"))
    return;
  bool hasPair = stages[0]->name == "text_field" && !textArgument(*stages[0], "pair").empty();
  auto port = std::ranges::find(function.outputs, hasPair ? "score" : "embedding", &Port::name);
  if (port == function.outputs.end() || port->type.element != Element::Real ||
      port->type.dims.size() != (hasPair ? 0 : 1) ||
      service.hasRoute(hasPair ? "/v1/rerank" : "/v1/embeddings"))
    return;
  int64_t width = hasPair ? 1 : manifest.dims[port->type.dims[0]].size;
  if (width == 0)
    return;
  Scorer scorer{
      service, task, *stages[0],
      service.worker.addLane<ScoringLane>(service, task, port - function.outputs.begin())};
  service.routes.push_back(hasPair ? rerankingRoute(scorer) : embeddingRoute(scorer, width));
}

} // namespace weft::runtime
