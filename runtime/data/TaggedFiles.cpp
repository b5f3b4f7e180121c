#include "runtime/data/TaggedFiles.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

using Keys = std::vector<std::string>;

class TaggedJson {
public:
  TaggedJson(const TagRequest &request, const SentenceVisitor &visit)
      : request(request), visit(visit) {}

  void read(JsonRecords records) {
    std::vector<JsonRecord> sample = records.takeSample();
    chooseTags(sample);
    wordsKey = firstPresent(wordKeys(), sample);
    if (wordsKey.empty())
      refuse(sample.front(), "words", wordKeys(), "--text");
    for (const JsonRecord &record : sample)
      add(record);
    while (!records.atEnd())
      add(records.next());
    if (request.needsTags && tagsKey.empty())
      refuse(sample.front(), "tags", tagKeys(), "--label");
  }

private:
  Keys wordKeys() const {
    return request.flags.text.empty() ? Keys{"tokens", "words"} : Keys{request.flags.text};
  }

  Keys tagKeys() const {
    if (!request.flags.label.empty())
      return {request.flags.label};
    Keys keys = {"ner_tags", "ner", "tags", "labels"};
    if (request.column) {
      std::string own = request.column == ConlluSentence::Upos ? "upos" : "xpos";
      keys.insert(request.prefersColumn ? keys.begin() : keys.end(), {own, "pos_tags", "pos"});
    }
    return keys;
  }

  static const Json *listIn(const JsonRecord &record, const std::string &key) {
    const Json *list = key.empty() ? nullptr : findMember(record.object, {headingKey(key)});
    return list && list->is_array() && !list->empty() ? list : nullptr;
  }

  static std::string firstPresent(const Keys &keys, std::span<const JsonRecord> sample) {
    for (const std::string &key : keys)
      if (std::ranges::any_of(sample, [&](const JsonRecord &one) { return listIn(one, key); }))
        return key;
    return "";
  }

  [[noreturn]] static void refuse(const JsonRecord &record, std::string_view what, const Keys &keys,
                                  std::string_view flag) {
    fail("{}: expected a list of {} in '{}', found {:.60}; give another key as {}",
         record.place.text(), what, fmt::join(keys, "' or '"), record.object.dump(), flag);
  }

  /// A null is an empty text.
  static std::vector<std::string> textsIn(const JsonRecord &record, const std::string &key) {
    std::vector<std::string> texts;
    const Json *list = key.empty() ? nullptr : findMember(record.object, {headingKey(key)});
    if (!list)
      return texts;
    if (!list->is_array() || std::ranges::any_of(*list, &Json::is_structured))
      fail("{}: expected a list of texts or numbers in '{}', found {:.40}", record.place.text(),
           key, list->dump());
    for (const Json &item : *list)
      texts.push_back(item.is_string() ? item.get<std::string>()
                      : item.is_null() ? ""
                                       : item.dump());
    return texts;
  }

  void chooseTags(std::span<const JsonRecord> sample) {
    if (!request.needsTags)
      return;
    tagsKey = firstPresent(tagKeys(), sample);
    int64_t balance = 0;
    for (const JsonRecord &record : sample)
      for (const std::string &tag : textsIn(record, tagsKey))
        balance += isEntityTag(trimmed(tag)) ? 1 : -1;
    hasEntities = balance > 0;
  }

  void add(const JsonRecord &record) {
    if (tagsKey.empty())
      chooseTags({&record, 1});
    Sentence sentence{record.place, textsIn(record, wordsKey), textsIn(record, tagsKey)};
    for (std::string &word : sentence.words)
      if (!isBlank(word))
        word = std::string(trimmed(word));
    size_t count = sentence.words.size();
    if (count > 0 && !sentence.labels.empty() && sentence.labels.size() != count)
      fail("{}: has {} words in '{}' and {} tags in '{}'", record.place.text(), count, wordsKey,
           sentence.labels.size(), tagsKey);
    sentence.labels.resize(count);
    for (std::string &tag : sentence.labels) {
      // Hugging Face marks a missing tag with -1 or -100.
      tag = numberIn(tag).value_or(0) < 0 ? "" : labelIn(tag);
      if (hasEntities && !tag.empty() && !isEntityTag(tag))
        fail("{}: expected a tag such as O or B-PER in '{}', found '{:.40}'", record.place.text(),
             tagsKey, tag);
    }
    if (hasEntities && !sentence.isIncomplete())
      request.scheme.respell(sentence.labels);
    visit(sentence);
  }

  const TagRequest &request;
  const SentenceVisitor &visit;
  /// Empty while no record has had one.
  std::string wordsKey, tagsKey;
  bool hasEntities = false;
};

} // namespace

void readTaggedJson(JsonRecords records, const TagRequest &request, const SentenceVisitor &visit) {
  TaggedJson(request, visit).read(std::move(records));
}

void readTagged(const TextSource &source, const TagRequest &request, const SentenceVisitor &visit) {
  forEachFile(source, [&](TextFiles file) {
    if (beginsJson(file)) {
      readTaggedJson(JsonRecords(std::move(file)), request, visit);
      return;
    }
    Lines lines(std::move(file));
    const PlacedLine *first = peekFirstWord(lines);
    bool isConllu = request.prefersColumn || (first && beginsConllu(first->text));
    if (request.column && isConllu)
      readConllu(lines, *request.column, visit);
    else
      readConllColumns(lines, request, visit);
  });
}

} // namespace weft::runtime
