// The records and the flags that `/predict` and `/call` take, as a model's signatures give them.

#pragma once

#include "runtime/serve/Service.h"

namespace weft::runtime {

/// In one request.
inline constexpr size_t kMostRecords = 2048;
void checkRecordCount(size_t count);

/// One example of a function's inputs, and of its outputs.
Json inputsSchema(const Manifest &manifest, const Function &function);
Json outputsSchema(const Manifest &manifest, const Function &function);
/// The same for a record of a task, which may be a bare text.
std::vector<Json> recordSchemas(const Manifest &manifest, const Task &task);
/// One record or a list, of any one of `forms`. The first one's example is that of all.
Json oneOrMany(const std::vector<Json> &forms);

/// The flags of `predict` that a request may give.
Json flagsSchema(const Service &service, const Task &task, bool isForText);
/// With those, and the body as the input. Records with only a text become lines if `areLines`.
PredictOptions optionsFor(const Service &service, const Task &task, Inquiry &inquiry,
                          bool areLines);

/// What a command would write for a request.
class CommandOutput {
public:
  CommandOutput(const Inquiry &inquiry, const PredictOptions &options);

  /// Refuses to grow past a limit.
  void add(std::string_view more);
  /// For records that came as JSON, its lines become JSON of the same form.
  HttpResponse take();

private:
  std::string text, type;
  bool isJson, isList;
};

} // namespace weft::runtime
