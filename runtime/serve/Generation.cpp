#include "runtime/serve/Generation.h"

#include "runtime/serve/Records.h"

namespace weft::runtime {

constexpr size_t kMostBytesOfToken = 32, kMostPromptTokens = size_t{1} << 20;

void TextService::checkBytes(size_t bytes, const char *parameter) const {
  if (bytes > context * kMostBytesOfToken)
    throw HttpError(Status::ContentTooLarge,
                    formatted("the prompt has {} bytes, far more than the context of {} tokens",
                              bytes, context),
                    parameter);
}

Generation::Generation(const TextService &served, const Inquiry &inquiry, PredictOptions given,
                       const OptionTexts &usual)
    : served(served), options(std::move(given)), run(served.service.session, served.task, options),
      generator(run, usual), pending(inquiry.exchange) {
  checkOptions(served.task, options.taskFlags);
}

void Generation::add(const Prompt &prompt, const Place &place, const char *parameter) {
  checkRecordCount(texts.size() + 1);
  size_t count = prompt.tokens.size();
  if (count + !generator.hasEncoder() > served.context)
    throw HttpError(Status::ContentTooLarge,
                    formatted("the prompt has {} tokens, which leaves no room in the context of {}",
                              count, served.context),
                    parameter);
  allPromptTokens += count;
  if (allPromptTokens > std::max(kMostPromptTokens, served.context))
    fail<LengthError>("the prompts have more than {} tokens in all", kMostPromptTokens);
  generator.addPrompt(prompt.tokens, place, inputs.emplace_back());
  texts.push_back({generator.continuation(prompt.before), count});
}

void Generation::start() {
  Service &service = served.service;
  service.telemetry.promptTokens += static_cast<int64_t>(allPromptTokens);
  if (generator.hasBeams()) {
    service.worker.addJob(pending, [self = shared_from_this()] { self->searchBeams(); });
    return;
  }
  service.worker.admit([self = shared_from_this()] {
    for (size_t number = 0; Batch &example : std::exchange(self->inputs, {})) {
      OwnMoment moment{self->run.moment.seed, 0, static_cast<int64_t>(number),
                       self->generator.taskOptions()};
      self->served.batcher.add({self, number++, std::move(example), std::move(moment)});
    }
  });
}

void Generation::searchBeams() {
  for (size_t number = 0; number < texts.size(); ++number) {
    if (number > 0)
      served.service.worker.stepLanes();
    Continuation &text = texts[number].text;
    generator.generate(std::move(inputs[number]), {&text, 1}, [] {});
    served.service.telemetry.generatedTokens += std::ssize(text.generated());
    finish(number, 0);
  }
}

bool Generation::take(size_t number, const Frame &frame, int row) {
  auto &[text, promptTokens, cached] = texts[number];
  Telemetry &telemetry = served.service.telemetry;
  int64_t before = std::ssize(text.generated());
  generator.take(frame, row, text);
  if (before == 0)
    telemetry.countFirstToken(pending->seconds());
  telemetry.generatedTokens += std::ssize(text.generated()) - before;
  grew(number, /*isLast=*/false);
  return !text.isOver() && text.generated().size() < mostTokens &&
         text.generated().size() + (generator.hasEncoder() ? 0 : promptTokens) < served.context;
}

void Generation::finish(size_t number, size_t cached) {
  served.service.telemetry.cachedTokens += static_cast<int64_t>(texts[number].cached = cached);
  grew(number, /*isLast=*/true);
  if (++finished == texts.size())
    answer();
}

} // namespace weft::runtime
