// The stages that tell a model what only its tokenizer knows.

#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

const Tokenizer &expectTokenizer(const Stage &stage, const Tokenizer *tokenizer) {
  if (!tokenizer)
    fail("stage '{}' needs a tokenizer; give --weights that have one, or --tokenizer", stage.name);
  return *tokenizer;
}

class NamedToken : public Sampler {
public:
  explicit NamedToken(Stage stage) : stage(std::move(stage)) {}

  void useTokenizer(const Tokenizer *given) override {
    const Tokenizer &tokenizer = expectTokenizer(stage, given);
    const std::string &name = textArgument(stage, "name");
    while (id < tokenizer.size() && tokenizer.nameOf(id) != name)
      ++id;
    if (id == tokenizer.size())
      fail("{}: has no token {}", tokenizer.name(), name);
  }

  void addExample(Batch &batch, int, Random &) override {
    batch.fields[stage.results.front()].add(std::span<const int32_t>()).front() = id;
  }

private:
  Stage stage;
  int32_t id = 0;
};

class SpecialTokens : public Sampler {
public:
  explicit SpecialTokens(Stage stage) : stage(std::move(stage)) {}

  void useTokenizer(const Tokenizer *given) override {
    const Tokenizer &tokenizer = expectTokenizer(stage, given);
    for (int id = 0; id < tokenizer.size(); ++id)
      specials.push_back(tokenizer.isSpecial(id));
  }

  void addExample(Batch &batch, int example, Random &) override {
    std::span<const int32_t> tokens =
        batch.fields.at(fieldArgument(stage, "tokens")).elements(example);
    std::ranges::transform(
        tokens,
        batch.fields[stage.results.front()].add(static_cast<int32_t>(tokens.size())).begin(),
        [&](int32_t id) { return id >= 0 && id < std::ssize(specials) && specials[id]; });
  }

private:
  Stage stage;
  std::vector<bool> specials;
};

template <typename Fact>
std::unique_ptr<Sampler> makeFact(const Stage &stage) {
  return std::make_unique<Fact>(stage);
}

} // namespace

const StageKind kTokenNamedStage = {.name = "token_named",
                                    .results = 1,
                                    .makeSampler = makeFact<NamedToken>},
                kIsSpecialStage = {
                    .name = "is_special", .results = 1, .makeSampler = makeFact<SpecialTokens>};

} // namespace weft::runtime
