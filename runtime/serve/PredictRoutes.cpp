// `/predict` for the tasks that write no texts. A request is a job that runs the command.

#include "runtime/serve/Records.h"
#include "runtime/session/Outputs.h"

namespace weft::runtime {

/// Labels and tokens are written by their names, so only plain numbers have a known form.
static Json resultSchema(const Manifest &manifest, const Task &task) {
  const Function &function = manifest.functions[task.predict.value()];
  Json form = outputsSchema(manifest, function);
  if (task.stages.empty())
    return form;
  auto isLearned = [&](DimId dim) { return manifest.dims[dim].kind == Dim::Kind::Learned; };
  bool keepsNames = kindOf(task.stages.front()).makeField || !task.trains;
  for (const Port &port : function.outputs)
    if (!isInternal(port.name) && (port.type.element != Element::Real || function.loops ||
                                   !keepsNames || std::ranges::any_of(port.type.dims, isLearned)))
      form["properties"][port.name] =
          schema::described(Json::object(), "As 'predict --json' has it");
  return schema::object(form["properties"], {}, /*isOpen=*/true);
}

static void predictRecords(Service &service, const Task &task, bool areLines, Inquiry &inquiry) {
  PredictOptions options = optionsFor(service, task, inquiry, areLines);
  auto work = [&service, options, exchange = inquiry.exchange,
               output = CommandOutput(inquiry, options)]() mutable {
    // A predictor writes after each batch.
    Redirection redirection(
        [&](std::string_view text) {
          output.add(text);
          service.worker.stepLanes();
        },
        exchange->noteTaker());
    service.predict(options);
    exchange->send(output.take());
  };
  service.worker.addJob(inquiry.exchange, std::move(work));
}

static void addRecordRoutes(Service &service, const Task &task) {
  const Manifest &manifest = service.manifest();
  bool areLines = false;
  if (!task.stages.empty()) {
    const Stage &stage = task.stages.front();
    if (!findPredictor(stage))
      fail("nothing is predicted from the stage '{}'", stage.name);
    if (!service.model.open->tokenizer && (kindOf(stage).needsTokenizer))
      refuseMissingTokenizer(service.model);
    areLines =
        !kindOf(stage).makeField && stage.name != "questions" && stage.name != "multiple_choice";
  }
  Json result = resultSchema(manifest, task);
  addScoringRoutes(service, task);
  service.routes.push_back(
      {.path = "/predict/" + task.name,
       .summary = formatted("Writes what the task '{}' predicts", task.name),
       .request = oneOrMany(recordSchemas(manifest, task)),
       .response = schema::anyOf({result, schema::listOf(result)}),
       .answer = [&service, &task,
                  areLines](Inquiry &inquiry) { predictRecords(service, task, areLines, inquiry); },
       .query = flagsSchema(service, task, /*isForText=*/false),
       .queryForText = flagsSchema(service, task, /*isForText=*/true)});
}

const RouteKind kRecordRoutes = {
    [](const Task &task) { return task.predict.has_value() && !writesTexts(task); },
    addRecordRoutes};

} // namespace weft::runtime
