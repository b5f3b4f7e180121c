#include "runtime/serve/Batcher.h"

#include "runtime/session/Outputs.h"

namespace weft::runtime {

/// More would read the weights no more cheaply, and would delay each stream's next token.
constexpr size_t kPromptTokensInStep = 2 * kChunkTokens;

Batcher::Batcher(Service &service, const Task &task, bool readsInChunks)
    : service(service), task(task), function(service.manifest().functions[task.predict.value()]),
      readsInChunks(readsInChunks), memory(Memory::carriedIf(task.carryMemory && function.loops)),
      prefixes(static_cast<size_t>(service.options.prefixCacheMib) << 20) {
  std::vector<int> globals = function.loads;
  std::ranges::transform(function.stores, std::back_inserter(globals), &Store::global);
  for (int global : globals)
    if (memory.mode == Memory::Mode::Carried &&
        service.manifest().globals[global].role == Global::Role::Memory)
      service.session.rowsIn(memory, global);
}

bool Batcher::step() {
  if (running.empty() && waiting.empty())
    return false;
  retire();
  admit();
  if (std::vector<Running *> texts = chooseBatch(); !texts.empty()) {
    publish();
    run(texts);
  }
  retire();
  publish();
  return !running.empty() || !waiting.empty();
}

void Batcher::admit() {
  std::erase_if(waiting, [](const Text &text) { return text.listener->exchange().isOver(); });
  const std::vector<std::string> &results = task.stages.front().results;
  size_t places = function.readsAcrossBatch ? 1 : service.options.batch;
  for (; !waiting.empty() && running.size() < places; waiting.pop_front()) {
    Running &text = running.emplace_back(Running{std::move(waiting.front()), {}});
    // An encoder's text is the last result.
    std::span<const int32_t> tokens =
        text.inputs.fields.at(results.size() > 2 ? results.back() : results.front()).elements();
    text.prompt = {nextId++, {tokens.begin(), tokens.end()}, optionsOfReading(text.moment.options)};
  }
}

size_t Batcher::nextChunkOf(const Running &text) const {
  return readsInChunks ? std::min(text.unread(), kChunkTokens) : text.unread();
}

void Batcher::adoptPrefix(Running &text) {
  // Its last token has to be read, for the first of the answer.
  size_t most = text.prompt.tokens.size() - 1;
  const Reading *best = prefixes.find(text.prompt, most);
  size_t common = best ? best->commonWith(text.prompt, most) : 0;
  for (const Running &other : running)
    if (size_t count = other.prompt.commonWith(text.prompt, most);
        count > common && !other.listener->exchange().isOver()) {
      best = &other.prompt;
      common = count;
    }
  if (common <= text.prompt.read)
    return;
  for (auto &[global, rows] : memory.globals)
    rows.share(best->id, text.prompt.id, static_cast<int32_t>(common));
  text.cached += common - std::exchange(text.prompt.read, common);
}

std::vector<Batcher::Running *> Batcher::chooseBatch() {
  std::vector<Running *> chosen, reading;
  for (Running &text : running)
    (text.unread() == 0 ? chosen : reading).push_back(&text);
  // The oldest always advances, and short prompts do not wait for the other long ones.
  if (!reading.empty())
    std::ranges::sort(reading | std::views::drop(1), {}, [](const Running *text) {
      return std::pair(text->unread(), text->prompt.id);
    });
  size_t tokens = 0;
  for (Running *text : reading) {
    try {
      if (readsInChunks)
        adoptPrefix(*text);
    } catch (const std::exception &) {
      text->listener->exchange().fail();
      continue;
    }
    size_t chunk = nextChunkOf(*text), end = text->prompt.read + chunk;
    auto readsItToo = [&](const Running *other) {
      return other->prompt.read == text->prompt.read && other->unread() >= chunk &&
             other->prompt.options == text->prompt.options &&
             std::equal(text->prompt.tokens.data(), text->prompt.tokens.data() + end,
                        other->prompt.tokens.data());
    };
    if ((tokens > 0 && tokens + chunk > kPromptTokensInStep) ||
        (chunk < text->unread() && std::ranges::any_of(chosen, readsItToo)))
      continue;
    tokens += chunk;
    chosen.push_back(text);
  }
  return chosen;
}

void Batcher::fillBatch(std::span<Running *const> texts) {
  const std::string &name = task.stages.front().results.front();
  std::vector<int64_t> ids;
  batch.clear();
  for (Running *text : texts) {
    if (readsInChunks && text->unread() > 0) {
      std::span chunk(&text->prompt.tokens[text->prompt.read], nextChunkOf(*text));
      Field &tokens = text->inputs.fields[name];
      tokens.clear();
      std::ranges::copy(chunk, tokens.add(static_cast<int32_t>(chunk.size())).begin());
    }
    batch.addFrom(text->inputs, 0);
    ids.push_back(text->prompt.id);
  }
  for (auto &[global, rows] : memory.globals)
    rows.select(ids);
}

void Batcher::run(std::span<Running *const> texts) {
  auto deliver = [&](const Frame &frame, std::optional<int> until, std::span<const Feed> feeds) {
    ++service.telemetry.steps;
    for (int row = 0; Running *text : texts)
      try {
        advance(*text, frame, row++, until, feeds);
      } catch (const std::exception &) {
        text->listener->exchange().fail();
      }
    return nullptr;
  };
  try {
    fillBatch(texts);
    std::vector<const OwnMoment *> own;
    for (const Running *text : texts)
      own.push_back(&text->moment);
    if (function.loops)
      service.session.runSteps(*task.predict, batch, memory, {.own = own},
                               [&](const Frame &frame, int until, std::span<const Feed> feeds,
                                   Moment &) { return deliver(frame, until, feeds); });
    else
      deliver(service.session.run(*task.predict, batch, memory, {.own = own}), std::nullopt, {});
  } catch (const std::exception &) {
    if (texts.size() == 1)
      texts[0]->listener->exchange().fail();
    else
      for (Running *const &text : texts)
        run({&text, 1});
  }
}

void Batcher::advance(Running &text, const Frame &frame, int row, std::optional<int> until,
                      std::span<const Feed> feeds) {
  text.prompt.read += nextChunkOf(text);
  if (text.unread() > 0 || text.listener->exchange().isOver())
    return;
  expectFinitePrediction(function, frame, batch, row);
  if (text.listener->take(text.number, frame, row) && until &&
      !outputOf(function, frame, *until, row).front()) {
    feedNextStep(function, frame, feeds, batch, std::array{row}, text.inputs);
    ++text.moment.step;
    return;
  }
  text.isDone = true;
  text.listener->finish(text.number, text.cached);
}

void Batcher::retire() {
  std::erase_if(running, [&](Running &text) {
    if (!text.isDone && !text.listener->exchange().isOver())
      return false;
    Reading &prompt = text.prompt;
    int64_t id = prompt.id;
    prompt.read = text.isDone && readsInChunks ? prompt.read - prompt.read % kChunkTokens : 0;
    for (auto &[global, rows] : memory.globals)
      rows.shorten(id, static_cast<int32_t>(prompt.read));
    prompt.tokens.resize(prompt.read);
    if (prompt.read > 0)
      for (int64_t dropped : prefixes.add(std::move(prompt), bytesOf(id)))
        release(dropped);
    return true;
  });
}

void Batcher::release(int64_t id) {
  for (auto &[global, rows] : memory.globals)
    rows.shorten(id, 0);
}

size_t Batcher::bytesOf(int64_t id) const {
  size_t bytes = 0;
  for (const auto &[global, rows] : memory.globals)
    bytes += rows.bytesOfSequence(id);
  return bytes;
}

void Batcher::publish() {
  size_t all = 0;
  for (const auto &[global, rows] : memory.globals)
    all += rows.bytes();
  Telemetry &telemetry = service.telemetry;
  for (int64_t *last = published.data();
       auto [gauge, value] : {std::pair(&telemetry.running, running.size()),
                              {&telemetry.waiting, waiting.size()},
                              {&telemetry.kvBytes, all - prefixes.bytes()},
                              {&telemetry.prefixBytes, prefixes.bytes()}})
    *gauge += static_cast<int64_t>(value) - std::exchange(*last++, value);
}

} // namespace weft::runtime
