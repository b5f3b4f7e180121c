#include "tools/weft/ConvertedFolder.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/OutputKinds.h"
#include "runtime/weights/Weights.h"

namespace weft::tools {
namespace {

using runtime::Json;
using runtime::Path;
using runtime::Tokenizer;

constexpr const char *kRecordKey = "files", *kTensorsKey = "checksum";

/// Where no checksums were kept: whether a file is laid out just as Weft writes one of its name.
bool hasOwnLayout(const std::string &name, std::string_view contents) {
  try {
    if (name.ends_with(".model"))
      return Tokenizer({{Tokenizer::kSentencePieceFile, std::string(contents)}}, name).size() > 0;
    if (contents.ends_with('\n'))
      contents.remove_suffix(1);
    return runtime::parseJson(contents, name).dump(name == Tokenizer::kJsonFile ? -1 : 2) ==
           contents;
  } catch (const runtime::UserError &) {
    return false;
  }
}

} // namespace

ConvertedFolder::ConvertedFolder(Path weights, std::string command)
    : weights(std::move(weights)), folder(this->weights.parent_path()),
      command(std::move(command)) {
  runtime::Metadata metadata;
  if (is_regular_file(this->weights))
    metadata = runtime::metadataIn(runtime::MappedFile(this->weights).bytes()).value_or(metadata);
  holdsEarlier = metadata.contains(this->command + (this->command.ends_with('e') ? "d" : "ed"));
  if (!holdsEarlier && (exists(this->weights) || exists(folder / runtime::kConfigFile)))
    runtime::fail("{}: already holds a model that no {} made; choose another -o", folder.string(),
                  this->command);
  if (holdsEarlier && metadata.contains(kTensorsKey) &&
      metadata[kTensorsKey] != runtime::Safetensors(this->weights).checksum())
    runtime::fail("{}: was edited since an earlier {} wrote it, so it is left as it is; choose "
                  "another -o, or remove the folder",
                  this->weights.string(), this->command);
  if (!holdsEarlier || !metadata.contains(kRecordKey))
    return;
  checksums.emplace();
  Json record = runtime::parseJson(metadata[kRecordKey], this->weights.string());
  for (const auto &[name, checksum] : record.items())
    if (checksum.is_string() && Path(name).is_relative() && name.find("..") == std::string::npos)
      (*checksums)[name] = checksum;
}

std::vector<std::string> ConvertedFolder::filesOfWeights() {
  std::vector<std::string> names(Tokenizer::kStoredFiles.begin(), Tokenizer::kStoredFiles.end());
  names.emplace_back(runtime::kVocabulariesFile);
  names.emplace_back(runtime::kConfigFile);
  return names;
}

bool ConvertedFolder::wrote(const std::string &name, std::string_view contents) const {
  if (holdsEarlier && runtime::jsonOutput("", "version").recognises(contents))
    return true;
  if (!checksums)
    return holdsEarlier && hasOwnLayout(name, contents);
  return checksums->contains(name) && checksums->at(name) == runtime::checksumOf(contents);
}

void ConvertedFolder::write(const Writer &writeWeights, const Tensors &tensors,
                            runtime::Metadata metadata, const Files &files,
                            const std::vector<std::string> &reserved) const {
  std::set<std::string> claimed(reserved.begin(), reserved.end());
  Json record = Json::object();
  for (const auto &[name, contents] : files) {
    claimed.insert(name);
    record[name] = runtime::checksumOf(contents);
  }
  for (const std::string &name : claimed)
    runtime::checkOutput(folder / name,
                         {"as an earlier " + command + " wrote it",
                          [&](std::string_view contents) { return wrote(name, contents); }});
  for (const auto &[name, checksum] : checksums.value_or(runtime::Metadata()))
    if (is_regular_file(folder / name) && wrote(name, runtime::readFile(folder / name)))
      claimed.insert(name);

  runtime::createFolder(folder);
  metadata[kRecordKey] = record.dump();
  metadata[kTensorsKey] = runtime::checksumOfTensors(tensors);
  writeWeights(weights, tensors, metadata);
  for (const std::string &name : claimed)
    if (auto file = files.find(name); file != files.end()) {
      runtime::createFolder((folder / name).parent_path());
      runtime::writeFile(folder / name, file->second);
    } else {
      remove(folder / name);
    }
}

} // namespace weft::tools
