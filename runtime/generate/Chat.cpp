// A conversation with a task on `prompts`, which keeps its KV cache from answer to answer.

#include "runtime/generate/Generator.h"
#include "runtime/io/Lines.h"
#include "runtime/predict/Input.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/ChatFormat.h"

#include <unistd.h>

namespace weft::runtime {
namespace {

constexpr const char *kUsualAnswerTokens = "1024";

class Conversation {
public:
  explicit Conversation(TextTask &run)
      : run(run), format(*run.tokenizer), generator(run, {{"--length", kUsualAnswerTokens}}),
        memory(Memory::carriedIf(run.task.carryMemory)),
        context(countArgument(run.stage, "length", 1)) {
    if (run.options.system)
      messages.push_back({"system", *run.options.system});
  }

  void answer(std::string question, const Place &place) {
    messages.push_back({"user", std::move(question)});
    std::vector<int32_t> tokens = format.encode(messages, place.text()).tokens;
    if (tokens.size() >= context)
      fail("{}: the conversation has {} tokens, which leaves no room in the model's context of {}; "
           "start a new one",
           place.text(), tokens.size(), context);
    size_t reused = rewindTo(tokens);
    Batch batch;
    generator.addPrompt({tokens.begin() + static_cast<ptrdiff_t>(reused), tokens.end()}, place,
                        batch);
    Continuation reply = generator.continuation({});
    std::string text;
    auto take = [&](bool isLast) {
      std::string more = reply.take(isLast);
      text += more;
      if (!run.options.json)
        emitText(isLast ? more + "\n" : more);
    };
    auto isFull = [&](int) { return tokens.size() + reply.generated().size() >= context; };
    generator.generate(std::move(batch), {&reply, 1}, [&] { take(false); }, {&memory, isFull});
    take(true);
    if (run.options.json) {
      Json result = {{"prompt", messages.back().content},
                     {"text", text},
                     {"tokens", reply.written()},
                     {"cached", reused}};
      generator.addLogProbabilities(reply, result);
      emitText(result.dump() + "\n");
    }
    if (!reply.isWhole())
      notice("the answer was cut off {}",
             isFull(0)
                 ? formatted("where the conversation outgrew the model's context of {} tokens",
                             context)
                 : "at --length");
    messages.push_back({"assistant", std::move(text)});
    // The last token was chosen and never read.
    cached = std::move(tokens);
    cached.insert(cached.end(), reply.generated().begin(), reply.generated().end());
    cached.pop_back();
    ++run.moment.firstExample;
  }

private:
  /// Leaves the memory with the rows of the tokens that `tokens` begin with, and counts those. An
  /// answer may be cut into other tokens than it was written in.
  size_t rewindTo(std::span<const int32_t> tokens) {
    bool hasRowForEach = std::ranges::all_of(memory.globals, [&](const auto &global) {
      return global.second.rowsOf(0) == std::ssize(cached);
    });
    if (!hasRowForEach || memory.globals.empty()) {
      memory.clear();
      return 0;
    }
    size_t shared =
        std::ranges::mismatch(cached, tokens.first(tokens.size() - 1)).in1 - cached.begin();
    for (auto &[global, rows] : memory.globals)
      rows.truncate(0, static_cast<int32_t>(shared));
    return shared;
  }

  TextTask &run;
  ChatFormat format;
  Generator generator;
  Memory memory;
  size_t context;
  std::vector<Message> messages;
  /// The tokens that the memory has read.
  std::vector<int32_t> cached;
};

} // namespace

void holdConversation(TextTask &run) {
  const PredictOptions &options = run.options;
  Conversation conversation(run);
  bool isTyped = options.prompts.empty() && options.data.empty() && isatty(STDIN_FILENO);
  auto invite = [&] { std::fputs(isTyped ? "> " : "", stderr); };
  invite();
  for (Lines lines(inputOf(options, [] {})); std::optional<std::string_view> line = lines.next();
       invite())
    if (!trimmed(*line).empty() || lines.areQuoted())
      conversation.answer(std::string(*line), lines.place());
}

} // namespace weft::runtime
