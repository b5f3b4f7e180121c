#include "runtime/tokens/PostProcessor.h"

namespace weft::runtime {

static TextTemplate readTemplate(const Component &processor) {
  TextTemplate result;
  int texts = 0;
  for (const Component &item : processor.children("single")) {
    if (Component text = item.child("Sequence"); !text.isNull()) {
      result.segment = text.get("type_id", 0);
      ++texts;
      continue;
    }
    Component token = item.child("SpecialToken");
    for (const Json &id :
         processor["special_tokens"].at(token.get<std::string>("id", "")).at("ids"))
      (texts == 0 ? result.before : result.after)
          .push_back({processor.wholeNumber(id), token.get("type_id", 0)});
  }
  if (texts != 1)
    processor.refuse("single");
  return result;
}

TextTemplate readPostProcessor(const Component &processor) {
  std::string type = processor.type();
  if (processor.isNull() || type == "ByteLevel")
    return {};
  if (type == "TemplateProcessing")
    return readTemplate(processor);
  if (type == "BertProcessing" || type == "RobertaProcessing")
    return {.before = {{processor.wholeNumber(processor["cls"].at(1))}},
            .after = {{processor.wholeNumber(processor["sep"].at(1))}}};
  if (type != "Sequence")
    processor.refuseType();
  TextTemplate result;
  for (const Component &step : processor.children("processors"))
    if (TextTemplate next = readPostProcessor(step); next.size() > 0) {
      if (result.size() > 0)
        processor.refuse("processors");
      result = std::move(next);
    }
  return result;
}

} // namespace weft::runtime
