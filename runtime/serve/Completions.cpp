// OpenAI's routes for chatting and completing.

#include "runtime/predict/Answers.h"
#include "runtime/serve/CompletionSchemas.h"
#include "runtime/tokens/ChatFormat.h"

#include <bit>
#include <random>

namespace weft::runtime {
namespace {

uint64_t freshBits() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

bool hasOption(const Task &task, const char *flag) {
  return std::ranges::count(task.options, flag, &TaskOption::flag) > 0;
}

/// OpenAI's own for completions, and that of the command `chat`.
size_t usualLength(bool isChat) { return isChat ? 1024 : 16; }

std::optional<size_t> askedLength(const Json &body) {
  if (!body.contains("max_tokens") && !body.contains("max_completion_tokens"))
    return std::nullopt;
  return std::min(body.value("max_tokens", SIZE_MAX),
                  body.value("max_completion_tokens", SIZE_MAX));
}

/// How many of the likeliest tokens are wanted, if log probabilities are.
std::optional<size_t> askedAlternatives(const Json &body) {
  Json asked = body.value("logprobs", Json(false));
  auto count = asked.is_number() ? asked.get<size_t>() : body.value("top_logprobs", size_t{0});
  return asked.is_number() || asked == true || count > 0 ? std::optional(count) : std::nullopt;
}

PredictOptions optionsOfCompletion(const TextService &served, const Json &body) {
  PredictOptions options = served.service.model;
  options.json = true;
  options.seed =
      body.contains("seed") ? static_cast<uint64_t>(body["seed"].get<int64_t>()) : freshBits();
  options.ignoresEnd = body.value("ignore_eos", false);
  if (Json stop = body.value("stop", Json::array()); stop.is_string())
    options.stops = {stop.get<std::string>()};
  else
    options.stops = stop;
  for (auto [name, flag] : kSamplingParameters)
    if (body.contains(name))
      options.taskFlags[flag] = body[name].dump();
  if (askedAlternatives(body))
    options.taskFlags["--logprobs"] = "true";
  if (auto length = askedLength(body); length && hasOption(served.task, "--length"))
    options.taskFlags["--length"] = std::to_string(*length);
  return options;
}

class Completion : public Generation {
public:
  /// `body` has no member that is null.
  Completion(const TextService &served, const Inquiry &inquiry, const Json &body, bool isChat)
      : Generation(served, inquiry, optionsOfCompletion(served, body),
                   {{"--length", std::to_string(usualLength(isChat))}}),
        isChat(isChat), streams(body.value("stream", false)),
        streamsUsage(body.value("stream_options", Json::object()).value("include_usage", Json()) ==
                     true),
        hasScores(askedAlternatives(body).has_value()), copies(body.value("n", size_t{1})),
        head{{"id", formatted("{}-{:016x}", isChat ? "chatcmpl" : "cmpl", freshBits())},
             {"object", !isChat   ? "text_completion"
                        : streams ? "chat.completion.chunk"
                                  : "chat.completion"},
             {"created", std::time(nullptr)},
             {"model", served.service.modelName()}} {
    generator.alternatives = askedAlternatives(body).value_or(0);
    if (!hasOption(served.task, "--length"))
      mostTokens = askedLength(body).value_or(usualLength(isChat));
  }

  void addChoices(const Prompt &prompt) {
    for (size_t copy = 0; copy < copies; ++copy)
      add(prompt, place, isChat ? "messages" : "prompt");
    sent.resize(texts.size());
  }

  const Place place{std::make_shared<std::string>("the prompt")};

private:
  /// How much of a text the client has.
  struct Sent {
    bool hasRole = false;
    size_t tokens = 0;
    int64_t characters = 0;
  };

  Json describeToken(ScoredToken scored) const {
    std::string bytes = run.tokenizer->spell(scored.token);
    return {{"token", bytes},
            {"logprob", shortestReal(std::bit_cast<int32_t>(scored.logProbability))},
            {"bytes", std::vector<uint8_t>(bytes.begin(), bytes.end())}};
  }

  Json takeScores(size_t number) {
    if (!hasScores)
      return nullptr;
    Json scores;
    for (const char *key :
         isChat ? std::vector{"content"}
                : std::vector{"tokens", "token_logprobs", "top_logprobs", "text_offset"})
      scores[key] = Json::array();
    const std::vector<Choosing> &all = texts[number].text.choosings;
    for (Sent &own = sent[number]; own.tokens < all.size(); ++own.tokens) {
      Json token = describeToken(all[own.tokens].chosen),
           others = isChat ? Json::array() : Json::object();
      std::vector<ScoredToken> listed = all[own.tokens].likeliest;
      if (!isChat)
        listed.push_back(all[own.tokens].chosen);
      for (ScoredToken scored : listed)
        if (Json other = describeToken(scored); isChat)
          others.push_back(other);
        else
          others.emplace(Json::parse(dumpJson(other["token"])).get<std::string>(),
                         other["logprob"]);
      if (isChat) {
        token["top_logprobs"] = others;
        scores["content"].push_back(token);
        continue;
      }
      scores["tokens"].push_back(token["token"]);
      scores["token_logprobs"].push_back(token["logprob"]);
      scores["top_logprobs"].push_back(others);
      scores["text_offset"].push_back(own.characters);
      own.characters += countCharacters(token["token"].get_ref<const std::string &>());
    }
    return scores;
  }

  Json describeChoice(size_t number, const std::string &more, bool isLast) {
    Json choice = {{"index", number}, {"logprobs", takeScores(number)}, {"finish_reason", nullptr}};
    if (isLast)
      choice["finish_reason"] = texts[number].text.isWhole() ? "stop" : "length";
    if (!isChat) {
      choice["text"] = more;
      return choice;
    }
    Json &message = choice[streams ? "delta" : "message"] = {{"content", more}};
    if (!std::exchange(sent[number].hasRole, true))
      message["role"] = "assistant";
    return choice;
  }

  /// A prompt counts once, however many choices it has.
  Json describeUsage() const {
    size_t read = 0, cached = 0, written = 0;
    for (size_t number = 0; number < texts.size(); ++number) {
      written += texts[number].text.generated().size();
      read += number % copies == 0 ? texts[number].promptTokens : 0;
      cached += number % copies == 0 ? texts[number].cached : 0;
    }
    return {{"prompt_tokens", read},
            {"completion_tokens", written},
            {"total_tokens", read + written},
            {"prompt_tokens_details", {{"cached_tokens", cached}}}};
  }

  void grew(size_t number, bool isLast) override {
    if (!streams)
      return;
    std::string more = texts[number].text.take(isLast);
    if (more.empty() && !isLast)
      return;
    head["choices"] = Json::array({describeChoice(number, more, isLast)});
    if (streamsUsage)
      head["usage"] = nullptr;
    exchange().sendEvents({dumpJson(head)}, /*isLast=*/false);
  }

  void answer() override {
    head["choices"] = Json::array();
    for (size_t number = 0; !streams && number < texts.size(); ++number)
      head["choices"].push_back(
          describeChoice(number, texts[number].text.take(/*isLast=*/true), /*isLast=*/true));
    head["usage"] = describeUsage();
    if (!streams)
      exchange().send({dumpJson(head) + '\n'});
    else if (streamsUsage)
      exchange().sendEvents({dumpJson(head), "[DONE]"}, /*isLast=*/true);
    else
      exchange().sendEvents({"[DONE]"}, /*isLast=*/true);
  }

  bool isChat, streams, streamsUsage, hasScores;
  size_t copies;
  /// What each response or event begins with.
  Json head;
  std::vector<Sent> sent;
};

std::shared_ptr<Completion> beginCompletion(const TextService &served, Inquiry &inquiry,
                                            bool isChat) {
  std::erase_if(inquiry.body->get_ref<Json::object_t &>(),
                [](const auto &member) { return member.second.is_null(); });
  return std::make_shared<Completion>(served, inquiry, *inquiry.body, isChat);
}

void complete(const TextService &served, Inquiry &inquiry) {
  std::shared_ptr<Completion> completion = beginCompletion(served, inquiry, /*isChat=*/false);
  Json prompts = std::move((*inquiry.body)["prompt"]);
  if (prompts.is_string() || prompts.front().is_number())
    prompts = Json::array({prompts});
  for (const Json &prompt : prompts) {
    if (prompt.is_array()) {
      std::vector<int32_t> tokens = prompt;
      completion->addChoices(
          {tokens, completion->generator.hasEncoder() ? std::vector<int32_t>() : tokens});
      continue;
    }
    served.checkBytes(prompt.get_ref<const std::string &>().size(), "prompt");
    completion->addChoices(completion->generator.encodePrompt({prompt, completion->place}));
  }
  completion->start();
}

void chat(const TextService &served, const ChatFormat &format, Inquiry &inquiry) {
  std::shared_ptr<Completion> completion = beginCompletion(served, inquiry, /*isChat=*/true);
  std::vector<Message> messages;
  size_t bytes = 0;
  for (const Json &given : (*inquiry.body)["messages"]) {
    Message &message =
        messages.emplace_back(given["role"] == "developer" ? "system" : given["role"]);
    if (const Json &content = given["content"]; content.is_string())
      message.content = content;
    else
      for (const Json &part : content)
        message.content +=
            (&part == &content.front() ? "" : "\n") + part["text"].get<std::string>();
    served.checkBytes(bytes += message.role.size() + message.content.size(), "messages");
  }
  completion->addChoices({format.encode(messages, "messages", /*asks=*/true).tokens});
  completion->start();
}

} // namespace

void addCompletionRoutes(const TextService &served) {
  auto addRoute = [&](const char *path, const char *summary, bool isChat,
                      std::function<void(Inquiry &)> answer) {
    served.service.routes.push_back({.path = path,
                                     .summary = summary,
                                     .request = completionRequestSchema(served, isChat),
                                     .response = completionResponseSchema(isChat),
                                     .answer = std::move(answer),
                                     .streams = true});
  };
  addRoute("/v1/completions", "Continues texts, as OpenAI's route does", /*isChat=*/false,
           [served](Inquiry &inquiry) { complete(served, inquiry); });
  const Tokenizer &tokenizer = *served.service.model.open->tokenizer;
  if (served.task.stages.front().name == "prompts" &&
      tokenizer.ownFile(Tokenizer::kTokensFile).contains("chat"))
    addRoute("/v1/chat/completions", "Answers a conversation, as OpenAI's route does",
             /*isChat=*/true, [served, format = ChatFormat(tokenizer)](Inquiry &inquiry) {
               chat(served, format, inquiry);
             });
}

} // namespace weft::runtime
