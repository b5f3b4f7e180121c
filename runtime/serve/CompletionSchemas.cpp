#include "runtime/serve/CompletionSchemas.h"

#include "runtime/serve/Records.h"

namespace weft::runtime {

using Members = std::map<std::string, Json>;

static Json messagesSchema() {
  using namespace schema;
  Json part = record({{"type", oneOf({"text"})}, {"text", text()}});
  Members message = {{"role", oneOf({"system", "developer", "user", "assistant"})},
                     {"content", anyOf({text(), listOf(part)})}};
  // A client may send an answer back as its library holds it.
  for (const char *name : {"refusal", "audio", "function_call", "name", "parsed"})
    message[name] = ofType("null");
  for (const char *name : {"annotations", "tool_calls"})
    message[name] = orNull(with(ofType("array"), "maxItems", 0));
  return listOf(object(message, {"role", "content"}), 1);
}

static Json promptsSchema(const TextService &served) {
  using namespace schema;
  const Dim &vocabulary =
      served.service.manifest().dims[dimArgument(served.task.stages.front(), "vocab")];
  Json tokens = listOf(integer(0, vocabulary.size - 1), 1);
  return anyOf({text(), listOf(text(), 1), tokens, listOf(tokens, 1)});
}

Json completionRequestSchema(const TextService &served, bool isChat) {
  using namespace schema;
  constexpr int kMostAlternatives = 20;
  Json flags = flagsSchema(served.service, served.task, /*isForText=*/false)["properties"];
  Json truth = ofType("boolean"), never = oneOf({false}), zero = oneOf({0});
  Json length = integer(1, served.service.options.maxTokens);
  const Function &function = served.service.manifest().functions[served.task.predict.value()];
  bool hasScores =
      flags.contains("logprobs") && std::ranges::count(function.outputs, "scores", &Port::name) > 0;
  Members members = {{"max_tokens", length},
                     {"n", integer(1, served.service.options.batch)},
                     {"seed", integer(-INT64_MAX, INT64_MAX)},
                     {"stop", anyOf({flags["stop"]["items"], flags["stop"]})},
                     {"stream", truth},
                     {"stream_options",
                      object({{"include_usage", orNull(truth)}, {"include_obfuscation", never}})},
                     {"ignore_eos", described(truth, "Goes on past the end tokens")},
                     {"user", text()},
                     {"presence_penalty", zero},
                     {"frequency_penalty", zero},
                     {"logit_bias", object({})}};
  for (auto [name, flag] : kSamplingParameters)
    if (flags.contains(flag + 2))
      members[name] = flags[flag + 2];
  if (members.contains("temperature"))
    members["temperature"]["maximum"] = std::min(members["temperature"].value("maximum", 2.0), 2.0);
  if (isChat)
    members.insert({{"max_completion_tokens", length},
                    {"logprobs", hasScores ? truth : never},
                    {"top_logprobs", hasScores ? integer(0, kMostAlternatives) : zero},
                    {"response_format", record({{"type", oneOf({"text"})}})},
                    {"tools", with(ofType("array"), "maxItems", 0)},
                    {"tool_choice", oneOf({"none"})},
                    {"parallel_tool_calls", never},
                    {"store", never}});
  else
    members.insert({{"logprobs", hasScores ? integer(0, kMostAlternatives) : ofType("null")},
                    {"echo", never},
                    {"best_of", oneOf({1})},
                    {"suffix", oneOf({""})}});
  for (auto &[name, form] : members)
    form = orNull(std::move(form));
  const char *prompt = isChat ? "messages" : "prompt";
  members["model"] = described(text(), "Any name stands for the one model that is served");
  members[prompt] = isChat ? messagesSchema() : promptsSchema(served);
  Json form = object(members, {prompt}),
       example = {{"max_tokens", std::min<size_t>(served.context, 32)}};
  example[prompt] =
      isChat ? Json::array({{{"role", "user"}, {"content", "Hello."}}}) : Json("Once");
  form["examples"].push_back(example);
  return form;
}

Json completionResponseSchema(bool isChat) {
  using namespace schema;
  Json count = ofType("integer"), real = ofType("number");
  Members choice = {{"index", count}, {"finish_reason", oneOf({"stop", "length"})}};
  if (isChat) {
    Members token = {{"token", text()}, {"logprob", real}, {"bytes", listOf(count)}};
    token["top_logprobs"] = listOf(record(token));
    choice["logprobs"] = orNull(record({{"content", listOf(record(token))}}));
    choice["message"] = record({{"role", oneOf({"assistant"})}, {"content", text()}});
  } else {
    choice["text"] = text();
    choice["logprobs"] = orNull(record({{"tokens", listOf(text())},
                                        {"token_logprobs", listOf(real)},
                                        {"top_logprobs", listOf(ofType("object"))},
                                        {"text_offset", listOf(count)}}));
  }
  return record(
      {{"id", text()},
       {"object", oneOf({isChat ? "chat.completion" : "text_completion"})},
       {"created", count},
       {"model", text()},
       {"choices", listOf(record(choice))},
       {"usage", record({{"prompt_tokens", count},
                         {"completion_tokens", count},
                         {"total_tokens", count},
                         {"prompt_tokens_details", record({{"cached_tokens", count}})}})}});
}

} // namespace weft::runtime
