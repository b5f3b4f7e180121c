#include "runtime/fields/FieldCodec.h"
#include "runtime/stages/Layout.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/ChatFormat.h"

#include <algorithm>

namespace weft::runtime {
namespace {

ChatFormat formatFor(const Stage &stage, const Tokenizer &tokenizer) {
  auto frame = [&](const char *name) { return withEach(textArgument(stage, name), "\\n", "\n"); };
  if (frame("opening").empty() && frame("closing").empty())
    return ChatFormat(tokenizer);
  return {tokenizer, frame("opening"), frame("closing")};
}

class ConversationField : public FieldCodec {
public:
  ConversationField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Other, {false, false}),
        tokenizer(requireTokenizer(stage, context.options)), format(formatFor(stage, tokenizer)),
        length(countArgument(stage, "length", 1)) {
    checkVocabulary(context.manifest, stage, tokenizer);
  }

  bool encode(Row row, std::vector<Ids> &codes) override {
    if (!row[0].isList())
      row[0].refuseAsNot("a list of messages");
    std::vector<Message> messages;
    for (const Cell &message : row[0].items(""))
      messages.push_back(parse(message));
    if (messages.empty())
      return false;
    auto [tokens, answers] = format.encode(messages, row[0].place().text());
    if (tokens.size() > length) {
      ++tooLong;
      tokens.resize(length);
      answers.resize(length);
    }
    codes.insert(codes.end(), {tokens, answers});
    return !context.options.isTraining || std::ranges::count(answers, 1) > 0;
  }

  void finish() override { noticeLong("conversations", "tokens"); }

private:
  /// As OpenAI's interface has it, or ShareGPT's.
  static Message parse(const Cell &message) {
    const Json &json = message.value();
    const Json *role = json.is_object() ? findMember(json, {"role", "from"}) : nullptr;
    const Json *content = role ? findMember(json, {"content", "value"}) : nullptr;
    if (!content || !role->is_string() || !content->is_string())
      message.refuseAsNot("a message with the texts 'role' and 'content'");
    std::string name = lowerCase(role->get<std::string>());
    name = name == "human" ? "user" : (name == "gpt" ? "assistant" : name);
    if (name != "system" && name != "user" && name != "assistant" && name != "tool")
      message.refuse(
          formatted("has the role '{:.40}'; expected system, user, assistant or tool", name));
    return {name, *content};
  }

  const Tokenizer &tokenizer;
  ChatFormat format;
  size_t length;
};

} // namespace

const StageKind kConversationFieldStage =
    fieldKind<ConversationField>("conversation_field", 2, /*needsTokenizer=*/true);

} // namespace weft::runtime
