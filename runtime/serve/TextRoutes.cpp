// The routes of a task on `prompts` or `sources`.

#include "runtime/serve/Generation.h"
#include "runtime/serve/Records.h"

namespace weft::runtime {
namespace {

/// For `/predict`.
class CommandGeneration : public Generation {
public:
  CommandGeneration(const TextService &served, Inquiry &inquiry)
      : Generation(served, inquiry,
                   optionsFor(served.service, served.task, inquiry, /*areLines=*/true), {}),
        output(inquiry, options) {}

  void readPrompts() {
    run.forEachBatch([&](std::span<const PlacedLine> lines) {
      for (const PlacedLine &line : lines) {
        served.checkBytes(line.text.size(), "prompt");
        add(generator.encodePrompt(prompts.emplace_back(line)), line.place, "prompt");
      }
    });
    if (prompts.empty())
      fail("the input has no prompt");
  }

private:
  void answer() override {
    for (size_t number = 0; const PlacedLine &prompt : prompts)
      output.add(generator.echoOf(prompt) + generator.spellEnd(prompt, texts[number++].text));
    exchange().send(output.take());
  }

  std::vector<PlacedLine> prompts;
  CommandOutput output;
};

/// The least of the server's limit, the stage's, and those of the dimensions that grow with a text.
size_t contextOf(const Service &service, const Stage &stage) {
  const std::vector<Dim> &dims = service.manifest().dims;
  int64_t most = std::min(service.options.maxTokens, countArgument(stage, "length", 1));
  DimId seq = dimArgument(stage, "seq");
  for (DimId id = 0; id < std::ssize(dims); ++id)
    if (const Dim &dim = dims[id];
        dim.limit &&
        (id == seq || (dim.formula.size() == 1 && dim.formula[0].factors.contains(seq))))
      most = std::min(most, *dim.limit);
  return most;
}

void addTextRoutes(Service &service, const Task &task) {
  using namespace schema;
  PredictOptions options = service.model;
  TextTask run(service.session, task, options);
  size_t context = contextOf(service, run.stage);
  bool readsInChunks = context > kChunkTokens && readsCausally(run, Generator(run));
  TextService served{service, task, service.worker.addLane<Batcher>(service, task, readsInChunks),
                     context};
  if (!service.hasRoute("/v1/completions"))
    addCompletionRoutes(served);
  Json result = object({{"prompt", text()},
                        {"text", text()},
                        {"tokens", listOf(ofType("integer"))},
                        {"logprobs", listOf(ofType("number"))}},
                       {"prompt", "text", "tokens"});
  service.routes.push_back({.path = "/predict/" + task.name,
                            .summary = formatted("Writes the texts of the task '{}'", task.name),
                            .request = oneOrMany(recordSchemas(service.manifest(), task)),
                            .response = anyOf({result, listOf(result)}),
                            .answer =
                                [served](Inquiry &inquiry) {
                                  auto texts = std::make_shared<CommandGeneration>(served, inquiry);
                                  texts->readPrompts();
                                  texts->start();
                                },
                            .query = flagsSchema(service, task, /*isForText=*/false),
                            .queryForText = flagsSchema(service, task, /*isForText=*/true)});
}

} // namespace

const RouteKind kTextRoutes = {
    [](const Task &task) { return task.predict.has_value() && writesTexts(task); }, addTextRoutes};

} // namespace weft::runtime
