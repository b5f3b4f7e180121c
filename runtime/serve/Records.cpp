#include "runtime/serve/Records.h"

#include "runtime/data/Columns.h"
#include "runtime/io/Lines.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"

#include <cfloat>

namespace weft::runtime {
namespace {

constexpr size_t kMostAnswerBytes = size_t{128} << 20;
constexpr const char *kExampleText = "Some text.";

bool isSized(const Dim &dim) {
  return dim.kind == Dim::Kind::Fixed || dim.kind == Dim::Kind::Learned;
}

Json overDims(const Manifest &manifest, std::span<const DimId> dims, Json form) {
  for (DimId id : dims | std::views::reverse) {
    const Dim &dim = manifest.dims[id];
    form = schema::described(schema::listOf(std::move(form)), "Over " + dim.name);
    if (isSized(dim) && dim.formula.empty())
      form["minItems"] = form["maxItems"] = dim.size;
  }
  return form;
}

Json elementSchema(const Manifest &manifest, const Port &port) {
  if (port.type.element == Element::Bool)
    return schema::anyOf({schema::ofType("boolean"), schema::integer(0, 1)});
  if (port.type.element == Element::Real)
    return schema::number(-FLT_MAX, FLT_MAX);
  if (!port.range)
    return schema::integer(INT32_MIN, INT32_MAX);
  const Dim &range = manifest.dims[*port.range];
  return schema::described(schema::integer(0, isSized(range) ? range.size - 1 : INT32_MAX),
                           "A position of " + range.name);
}

/// The least value that has a form, with one item in a list that may have any number. Null if that
/// is too large to show.
Json exampleOf(const Json &form) {
  constexpr size_t kMostBytes = 2000;
  if (form.contains("examples"))
    return form["examples"][0];
  if (form.contains("anyOf") && !form.contains("type"))
    return exampleOf(form["anyOf"][0]);
  std::string type = form.value("type", "");
  if (type == "array") {
    Json item = exampleOf(form["items"]);
    auto count = form.value("minItems", size_t{1});
    return item.is_null() || count * item.dump().size() > kMostBytes ? Json() : Json(count, item);
  }
  if (type != "object")
    return type == "string" ? Json(kExampleText) : type == "boolean" ? Json(true) : Json(0);
  Json example = Json::object();
  for (const std::string key : form.value("required", Json::array()))
    example[key] = exampleOf(form["properties"][key]);
  return std::ranges::any_of(example, &Json::is_null) ? Json() : example;
}

Json valueSchema(const Manifest &manifest, const Stage &stage, bool isItem) {
  using namespace schema;
  const std::string &name = stage.name;
  Json label = anyOf({text(1), ofType("integer")});
  if (name == "text_field")
    return text();
  if (name == "words_field" || name == "subwords_field")
    return anyOf({text(), listOf(text(1))});
  if (name == "choices_field")
    return isItem ? text() : listOf(text(), 1);
  if (name == "category_field" || name == "label_field")
    return orNull(label);
  if (name == "number_field" || name == "rating_field" || (name == "vector_field" && isItem))
    return orNull(number(-FLT_MAX, FLT_MAX));
  if (name == "vector_field" && stage.dims.contains("over"))
    return overDims(manifest, std::array{stage.dims.at("over")}, number(-FLT_MAX, FLT_MAX));
  if (name == "image_field") {
    Json shade = integer(0, UINT8_MAX);
    return described(
        anyOf(
            {listOf(listOf(anyOf({shade, with(listOf(shade, 1), "maxItems", 4)}), 1), 1), text()}),
        "Rows of pixels, or a data: URL");
  }
  return described(Json::object(), "What " + name + " takes");
}

/// A record may have any other column too, as a table may.
std::vector<Json> fieldSchemas(const Manifest &manifest, const Task &task) {
  using namespace schema;
  std::map<std::string, Json> columns;
  std::vector<Json> conditions;
  Json example = Json::object();
  auto add = [&](const std::string &spelling, const std::function<Json(bool)> &formOf) {
    std::vector<Json> alternatives;
    for (const std::string &alternative : splitAtAny(spelling, "|")) {
      Json names = Json::array();
      for (const std::string &name : splitAtAny(alternative, ",+")) {
        if (name.find('*') != std::string::npos)
          continue;
        names.push_back(name);
        columns[name] = formOf(alternative.find(',') != std::string::npos);
        if (alternatives.empty())
          example[name] = exampleOf(columns[name]);
      }
      alternatives.push_back({{"required", names}});
    }
    conditions.push_back(anyOf(alternatives));
  };
  std::vector<const Stage *> fields =
      neededStages(manifest, task, std::array{task.predict.value()}, /*withSamplers=*/false);
  std::erase_if(fields, [](const Stage *stage) { return !stage->constants.contains("column"); });
  for (const Stage *stage : fields) {
    const std::string &column = textArgument(*stage, "column");
    add(column.empty() ? usualTextColumn() : column,
        [&](bool isItem) { return valueSchema(manifest, *stage, isItem); });
    for (const char *second : {"pair", "context"})
      if (stage->constants.contains(second) && !textArgument(*stage, second).empty())
        add(textArgument(*stage, second), [](bool) { return text(); });
  }
  Json form = object(columns, {}, /*isOpen=*/true);
  if (!conditions.empty())
    form["allOf"] = conditions;
  if (std::ranges::none_of(example, &Json::is_null))
    form["examples"].push_back(example);
  bool takesText = fields.size() == 1 && conditions.size() == 1 &&
                   exampleOf(valueSchema(manifest, *fields[0], false)).is_string() &&
                   fields[0]->name != "category_field" && fields[0]->name != "label_field";
  return takesText ? std::vector{form, text()} : std::vector{form};
}

Json optionSchema(const TaskOption &option, double ceiling) {
  using namespace schema;
  if (option.element == Element::Bool)
    return ofType("boolean");
  if (!option.choices.empty())
    return oneOf({option.choices.begin(), option.choices.end()});
  bool isReal = option.element == Element::Real;
  double least = option.least.value_or(isReal ? -FLT_MAX : double{-INT32_MAX});
  double most =
      std::min({option.most.value_or(FLT_MAX), ceiling, isReal ? FLT_MAX : double{INT32_MAX}});
  return isReal ? number(least, most) : integer(std::ceil(least), std::floor(most));
}

} // namespace

void checkRecordCount(size_t count) {
  if (count > kMostRecords)
    fail<LengthError>("the request has {} records, and the limit is {}", count, kMostRecords);
}

Json inputsSchema(const Manifest &manifest, const Function &function) {
  std::map<std::string, Json> inputs;
  for (const Port &port : function.inputs)
    if (port.source == Port::Source::Caller)
      inputs[port.name] = overDims(manifest, port.type.dims, elementSchema(manifest, port));
  return schema::record(inputs);
}

Json outputsSchema(const Manifest &manifest, const Function &function) {
  using namespace schema;
  std::map<std::string, Json> outputs;
  for (const Port &port : function.outputs)
    if (Element element = port.type.element; !isInternal(port.name))
      outputs[port.name] = overDims(manifest, port.type.dims,
                                    element == Element::Real
                                        ? orNull(ofType("number"))
                                        : ofType(element == Element::Int ? "integer" : "boolean"));
  return record(outputs);
}

std::vector<Json> recordSchemas(const Manifest &manifest, const Task &task) {
  using namespace schema;
  if (task.stages.empty()) {
    Json form = inputsSchema(manifest, manifest.functions[task.predict.value()]);
    // A record may have the labels too.
    if (task.trains)
      form["properties"].update(
          inputsSchema(manifest, manifest.functions[task.evaluate])["properties"]);
    return {form};
  }
  const Stage &stage = task.stages.front();
  if (kindOf(stage).makeField)
    return fieldSchemas(manifest, task);
  if (stage.name == "questions")
    return {object({{"context", text()}, {"question", text()}}, {"context", "question"}, true)};
  if (stage.name == "multiple_choice")
    return {object({{"article", text()},
                    {"question", text()},
                    {"options", with(listOf(text(), 2), "maxItems", 26)}},
                   {"article", "question", "options"}, true)};
  // A row of the training data has other columns too.
  bool isOpen = task.trains && !writesTexts(task);
  std::vector<Json> forms = {object({{"text", text()}}, {"text"}, isOpen), text()};
  if (writesTexts(task))
    forms.insert(forms.begin(), record({{"prompt", text()}}));
  if (stage.name == "blanks")
    forms.front()["examples"].push_back({{"text", "Some <mask>."}});
  return forms;
}

Json oneOrMany(const std::vector<Json> &forms) {
  std::vector<Json> all = forms;
  for (const Json &form : forms)
    all.push_back(schema::listOf(form, 1));
  Json form = schema::anyOf(all);
  if (Json example = exampleOf(forms.front()); !example.is_null())
    form["examples"].push_back(example);
  return form;
}

Json flagsSchema(const Service &service, const Task &task, bool isForText) {
  using namespace schema;
  std::map<std::string, Json> flags = {
      {"seed", described(integer(0, INT64_MAX), "Seeds random draws (default: 0)")}};
  if (writesTexts(task))
    flags["stop"] = with(listOf(with(text(1), "maxLength", 256)), "maxItems", 16);
  if (!task.stages.empty() && task.stages.front().name == "questions")
    flags["threshold"] = number(-FLT_MAX, FLT_MAX);
  if (isForText) {
    for (const char *name : {"json", "quoted", "ids", "markers"})
      flags[name] = ofType("boolean");
  }
  if (isForText && !writesTexts(task)) {
    flags["csv"] = flags["conllu"] = ofType("boolean");
    flags["format"] = oneOf({kInputFormats.begin(), kInputFormats.end()});
    for (const char *name : {"mask", "text", "pair", "label", "npy"})
      flags[name] = text(1);
    flags["column"] = listOf(text(1));
    flags["channel"] = integer(0, INT32_MAX);
  }
  const Manifest &manifest = service.manifest();
  for (const TaskOption &option : task.options) {
    if (!takesOption(manifest, task.predict.value(), option) &&
        takesOption(manifest, task.update, option))
      continue;
    double ceiling = !writesTexts(task)          ? FLT_MAX
                     : option.flag == "--length" ? service.options.maxTokens
                     : option.flag == "--beams"  ? service.options.batch
                                                 : FLT_MAX;
    flags[option.flag.substr(2)] = described(optionSchema(option, ceiling), describeOption(option));
  }
  return object(flags);
}

static void takeFlags(const Task &task, Json flags, PredictOptions &options) {
  for (const TaskOption &option : task.options)
    if (auto given = flags.find(option.flag.substr(2)); given != flags.end()) {
      options.taskFlags[option.flag] =
          given->is_string() ? given->get<std::string>() : given->dump();
      flags.erase(given);
    }
  auto take = [&]<typename Value>(const char *name, Value &value) {
    value = flags.value(name, value);
  };
  options.seed = flags.value("seed", uint64_t{0});
  if (flags.contains("threshold"))
    options.threshold = flags["threshold"].get<double>();
  if (flags.contains("channel"))
    options.channel = flags["channel"].get<int>();
  take("stop", options.stops);
  take("column", options.columns.renamed);
  for (auto [name, value] : {std::pair("json", &options.json),
                             {"quoted", &options.quoted},
                             {"ids", &options.ids},
                             {"markers", &options.markers},
                             {"csv", &options.csv},
                             {"conllu", &options.conllu}})
    take(name, *value);
  for (auto [name, value] : {std::pair("format", &options.format),
                             {"mask", &options.mask},
                             {"npy", &options.npy},
                             {"text", &options.columns.text},
                             {"pair", &options.columns.pair},
                             {"label", &options.columns.label}})
    take(name, *value);
  if (options.json + options.csv + !options.npy.empty() > 1)
    fail<UsageError>("give only one of json, csv and npy");
}

PredictOptions optionsFor(const Service &service, const Task &task, Inquiry &inquiry,
                          bool areLines) {
  PredictOptions options = service.model;
  options.name = task.name;
  takeFlags(task, inquiry.query, options);
  if (inquiry.body) {
    std::span<const Json> records(&*inquiry.body, 1);
    if (inquiry.body->is_array())
      records = inquiry.body->get_ref<const Json::array_t &>();
    checkRecordCount(records.size());
    for (const Json &record : records)
      inquiry.text +=
          (areLines && record.is_object() ? record.at(record.contains("text") ? "text" : "prompt")
                                          : record)
              .dump() +
          '\n';
    options.json = true;
    options.quoted = areLines || records.front().is_string();
  }
  if (!inquiry.extension.empty())
    options.inputName = "body" + inquiry.extension;
  options.input = std::make_shared<std::string>(std::move(inquiry.text));
  return options;
}

CommandOutput::CommandOutput(const Inquiry &inquiry, const PredictOptions &options)
    : type(options.json           ? "application/x-ndjson"
           : options.csv          ? "text/csv; charset=utf-8"
           : !options.npy.empty() ? "application/octet-stream"
                                  : "text/plain; charset=utf-8"),
      isJson(inquiry.body.has_value()), isList(isJson && inquiry.body->is_array()) {}

void CommandOutput::add(std::string_view more) {
  if (text.size() + more.size() > kMostAnswerBytes)
    fail<LengthError>("the answer would be larger than {}", formatBytes(kMostAnswerBytes));
  text += more;
}

HttpResponse CommandOutput::take() {
  if (!isJson)
    return {std::move(text), type};
  if (!isList && std::ranges::count(text, '\n') == 1)
    return {std::move(text)};
  if (!text.empty())
    text.pop_back();
  std::ranges::replace(text, '\n', ',');
  return {'[' + text + "]\n"};
}

} // namespace weft::runtime
