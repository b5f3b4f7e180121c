#include "runtime/fields/FieldCodec.h"
#include "runtime/stages/Layout.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

std::string withEach(std::string text, std::string_view sought, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(sought, at)) != std::string::npos; at += replacement.size())
    text.replace(at, sought.size(), replacement);
  return text;
}

class ConversationField : public FieldCodec {
public:
  ConversationField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Other, {false, false}),
        tokenizer(requireTokenizer(stage, context.options)),
        length(countArgument(stage, "length", 1)) {
    checkVocabulary(context.manifest, stage, tokenizer);
    std::shared_ptr<const Tokenizer> ofMarkers = tokenizer.readingMarkers();
    auto encodeFrame = [&](const char *argument, std::string_view role) {
      return ofMarkers->ids(
          withEach(withEach(textArgument(stage, argument), "\\n", "\n"), "ROLE", role));
    };
    for (const char *role : {"system", "user", "assistant", "tool"})
      frames[role] = {encodeFrame("opening", role), encodeFrame("closing", role)};
  }

  bool encode(Row row, std::vector<Ids> &codes) override {
    if (!row[0].isList())
      row[0].refuseAsNot("a list of messages");
    Ids tokens, answers;
    auto add = [&](std::span<const int32_t> ids, bool isAnswer) {
      tokens.insert(tokens.end(), ids.begin(), ids.end());
      answers.resize(tokens.size(), isAnswer);
    };
    for (const TextTemplate::Token &start : tokenizer.textTemplate().before)
      add({&start.id, 1}, false);
    std::vector<Cell> messages = row[0].items("");
    for (const Cell &message : messages) {
      auto [role, content] = parse(message);
      const auto &[opening, closing] = frames.at(role);
      bool isAnswer = role == "assistant";
      add(opening, false);
      add(context.unknowns.ids(tokenizer, content, message.place()), isAnswer);
      // A model must learn to end its answer, but not what follows the token that does.
      auto last = std::ranges::find_if(closing.rbegin(), closing.rend(),
                                       [&](int32_t id) { return tokenizer.isSpecial(id); });
      size_t learned = last == closing.rend() ? closing.size() : closing.rend() - last;
      add(std::span(closing).first(learned), isAnswer);
      add(std::span(closing).subspan(learned), false);
    }
    if (tokens.size() > length) {
      ++tooLong;
      tokens.resize(length);
      answers.resize(length);
    }
    codes.insert(codes.end(), {tokens, answers});
    return !messages.empty() && (!context.options.isTraining || std::ranges::count(answers, 1) > 0);
  }

  void finish() override { noticeLong("conversations", "tokens"); }

private:
  /// As OpenAI's interface has it, or ShareGPT's.
  std::pair<std::string, std::string> parse(const Cell &message) const {
    const Json &json = message.value();
    const Json *role = json.is_object() ? findMember(json, {"role", "from"}) : nullptr;
    const Json *content = role ? findMember(json, {"content", "value"}) : nullptr;
    if (!content || !role->is_string() || !content->is_string())
      message.refuseAsNot("a message with the texts 'role' and 'content'");
    std::string name = lowerCase(role->get<std::string>());
    name = name == "human" ? "user" : (name == "gpt" ? "assistant" : name);
    if (!frames.contains(name))
      message.refuse(
          formatted("has the role '{:.40}'; expected system, user, assistant or tool", name));
    return {name, *content};
  }

  const Tokenizer &tokenizer;
  size_t length;
  /// By role: the tokens before a message and after it.
  std::map<std::string, std::pair<Ids, Ids>> frames;
};

} // namespace

const StageKind kConversationFieldStage =
    fieldKind<ConversationField>("conversation_field", 2, /*needsTokenizer=*/true);

} // namespace weft::runtime
