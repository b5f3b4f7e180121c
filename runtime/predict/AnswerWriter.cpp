#include "runtime/predict/AnswerWriter.h"

#include "runtime/io/Lines.h"
#include "runtime/io/Npy.h"
#include "runtime/session/Outputs.h"
#include "runtime/session/Selection.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>
#include <fmt/ranges.h>

namespace weft::runtime {

namespace {

std::string dumped(const JsonLine &json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, JsonLine::error_handler_t::replace);
}

class LineWriter : public AnswerWriter {
public:
  LineWriter(const Decoder &decoder, bool isJson)
      : decoder(decoder), sole(isJson ? std::nullopt : decoder.soleAnswer()) {}

  void write(std::span<const Answer> answers) override {
    std::string text;
    for (const Answer &answer : answers) {
      JsonLine line = decoder.decode(answer);
      if (!sole) {
        text += dumped(line) + '\n';
        continue;
      }
      // Nobody knows the order of a folder's files by heart.
      if (answer.keys.contains("file"))
        text += onOneLine(answer.keys["file"]) + '\t';
      if (!answer.outputs.empty())
        text += line[*sole].is_string()
                    ? onOneLine(line[*sole])
                    : (line[*sole].is_number_float() ? formatted("{}", line[*sole].get<double>())
                                                     : line[*sole].dump());
      text += '\n';
    }
    emitText(text);
  }

private:
  const Decoder &decoder;
  std::optional<std::string> sole;
};

/// A spreadsheet would run a text that begins as a formula does, but not after an apostrophe.
std::string csvCell(std::string text) {
  std::string_view start = trimmed(text);
  if (!start.empty() &&
      (std::string_view("=+-@\r\n").find(start.front()) != std::string_view::npos ||
       text.front() == '\t') &&
      !numberIn(text))
    text.insert(0, "'");
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos)
    return text;
  std::string quoted = "\"";
  for (char byte : text)
    quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

class CsvWriter : public AnswerWriter {
public:
  explicit CsvWriter(const Decoder &decoder) : decoder(decoder), columns(decoder.columns()) {}

  void write(std::span<const Answer> answers) override {
    std::string text;
    for (const Answer &answer : answers) {
      JsonLine line = decoder.decode(answer);
      if (!std::exchange(hasBegun, true))
        text += begin(line);
      std::vector<std::string> cells;
      for (const auto &[key, parts] : columns)
        if (!line.contains(key))
          cells.resize(cells.size() + std::max<size_t>(parts.size(), 1));
        else if (parts.empty())
          cells.push_back(spell(line[key]));
        else
          std::ranges::transform(line[key], std::back_inserter(cells), spell);
      // An empty line would not count as a row.
      appendFormatted(text, "{}{}\n", fmt::join(cells, ","),
                      cells == std::vector{std::string()} ? "\"\"" : "");
    }
    emitText(text);
  }

private:
  static std::string spell(const JsonLine &value) {
    return value.is_null() ? ""
                           : csvCell(value.is_string() ? value.get<std::string>() : dumped(value));
  }

  std::string begin(const JsonLine &first) {
    for (const char *key : {"words", "file", "id"})
      if (first.contains(key) &&
          std::ranges::none_of(columns, [&](const auto &column) { return column.first == key; }))
        columns.emplace(columns.begin(), key, std::vector<std::string>());
    std::vector<std::string> headings;
    for (const auto &[key, parts] : columns) {
      if (parts.empty())
        headings.push_back(key);
      for (const std::string &part : parts)
        headings.push_back(csvCell(formatted("{}.{}", key, part)));
    }
    return formatted("{}\n", fmt::join(headings, ","));
  }

  const Decoder &decoder;
  std::vector<std::pair<std::string, std::vector<std::string>>> columns;
  bool hasBegun = false;
};

/// The header counts the rows, so they wait in a file.
class NpyWriter : public AnswerWriter {
public:
  NpyWriter(const Function &function, const std::string &name) {
    std::vector<std::string> names = namesOf(function.outputs);
    output = std::ranges::find(names, name) - names.begin();
    std::erase_if(names, isInternal);
    if (std::ranges::count(names, name) == 0)
      fail<UsageError>("--npy: the task predicts {}, and not '{}'", fmt::join(names, ", "), name);
    if (isOutputShown())
      fail<UsageError>("--npy writes to standard output; send that to a file, as with > {}.npy",
                       name);
    element = function.outputs[output].type.element;
  }

  void write(std::span<const Answer> answers) override {
    for (const Answer &answer : answers) {
      ++rows;
      if (!answer.outputs.empty()) {
        const Answer::Tensor &tensor = answer.outputs[output];
        if (shape && tensor.shape != *shape)
          fail("{}: this prediction has the shape ({}), and the first had ({}); an array needs one "
               "shape, so write JSON",
               answer.place.text(), fmt::join(tensor.shape, ", "), fmt::join(*shape, ", "));
        shape = tensor.shape;
        rowElements = tensor.elements.size();
        addBlanksUpTo(rows - 1);
        add(tensor.elements);
      }
    }
  }

  void finish() override {
    if (!shape)
      fail("no record has the task's inputs, so there is no array to write");
    addBlanksUpTo(rows);
    std::vector<int64_t> all = {rows};
    std::ranges::copy(*shape, std::back_inserter(all));
    emit(npyHeader(element, all));
    emit(spool.finish().bytes());
  }

private:
  void add(std::span<const int32_t> elements) {
    ++written;
    if (element == Element::Bool)
      spool.write(std::string(elements.begin(), elements.end()));
    else
      spool.write({reinterpret_cast<const char *>(elements.data()), elements.size_bytes()});
  }

  /// For records that lacked an input.
  void addBlanksUpTo(int64_t row) {
    int32_t blank =
        element == Element::Real ? std::bit_cast<int32_t>(NAN) : (element == Element::Int ? -1 : 0);
    while (written < row)
      add(std::vector(rowElements, blank));
  }

  size_t output, rowElements = 0;
  Element element;
  std::optional<std::vector<int32_t>> shape;
  int64_t rows = 0, written = 0;
  Spool spool;
};

} // namespace

std::unique_ptr<AnswerWriter> AnswerWriter::make(const Decoder &decoder,
                                                 const PredictOptions &options) {
  if (options.conllu)
    return makeTreebankWriter(decoder, options);
  if (!options.npy.empty())
    return std::make_unique<NpyWriter>(decoder.function, options.npy);
  if (options.csv)
    return std::make_unique<CsvWriter>(decoder);
  return std::make_unique<LineWriter>(decoder, options.json);
}

} // namespace weft::runtime
