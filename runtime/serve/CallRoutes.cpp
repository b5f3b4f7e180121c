#include "runtime/io/JsonExamples.h"
#include "runtime/serve/Records.h"

namespace weft::runtime {

static Batch readExamples(const Manifest &manifest, const Function &function, Inquiry &inquiry) {
  Batch examples;
  auto add = [&](const JsonRecord &record) {
    checkRecordCount(examples.examples + 1);
    addExample(manifest, function, record, examples);
  };
  Place place{std::make_shared<std::string>("the input")};
  if (!inquiry.body) {
    auto contents = std::make_shared<std::string>(std::move(inquiry.text));
    for (JsonRecords records(TextSource{.paths = {*place.file}, .contents = contents});
         !records.atEnd();)
      add(records.next());
  } else if (inquiry.body->is_array()) {
    for (Json &record : *inquiry.body)
      add({std::move(record), {place.file, ++place.line}});
  } else {
    add({std::move(*inquiry.body), place});
  }
  return examples;
}

static void call(Service &service, int id, Inquiry &inquiry) {
  const Function &function = service.manifest().functions[id];
  PredictOptions options;
  options.json = true;
  auto work = [&service, &function, id, exchange = inquiry.exchange, query = inquiry.query,
               output = CommandOutput(inquiry, options),
               examples = readExamples(service.manifest(), function, inquiry)]() mutable {
    Memory memory = Memory::carriedIf(query.value("carry-memory", false));
    Moment moment{.seed = query.value("seed", uint64_t{0})};
    Batch batch;
    for (int first = 0; first < examples.examples; first += batch.examples) {
      if (first > 0)
        service.worker.stepLanes();
      batch.takeSlice(examples, first, first + query.value("batch", 1));
      moment.firstExample = first;
      const Frame &frame = service.session.run(id, batch, memory, moment);
      for (int example = 0; example < batch.examples; ++example) {
        std::string line;
        formatOutputs(function, frame, example, line);
        output.add(line);
      }
    }
    exchange->send(output.take());
  };
  service.worker.addJob(inquiry.exchange, std::move(work));
}

void addCallRoute(Service &service, const Entry &entry) {
  using namespace schema;
  const Function &function = service.manifest().functions[entry.function];
  Json outputs = outputsSchema(service.manifest(), function);
  Json flags = object(
      {{"seed", described(integer(0, INT64_MAX), "Seeds random draws (default: 0)")},
       {"batch", described(integer(1, service.options.batch), "Examples in a call (default: 1)")},
       {"carry-memory",
        described(ofType("boolean"),
                  "Each example continues the memory of that one batch before it")}});
  service.routes.push_back(
      {.path = "/call/" + entry.name,
       .summary = formatted("Runs the entry '{}'", entry.name),
       .request = oneOrMany({inputsSchema(service.manifest(), function)}),
       .response = anyOf({outputs, listOf(outputs)}),
       .answer = [&service, id = entry.function](Inquiry &inquiry) { call(service, id, inquiry); },
       .query = flags,
       .queryForText = flags});
}

} // namespace weft::runtime
