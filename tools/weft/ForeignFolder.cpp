#include "tools/weft/ForeignFolder.h"

#include "runtime/support/Messages.h"
#include "tools/weft/Installation.h"
#include "tools/weft/TemporaryFile.h"

#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

namespace weft::tools {

using runtime::fail;

bool isHubName(const std::string &source) {
  return llvm::Regex("^[A-Za-z0-9][A-Za-z0-9_.-]*(/[A-Za-z0-9_.-]+)?(@.+)?$").match(source) &&
         !exists(Path(source)) && !exists(*Path(source.substr(0, source.find('@'))).begin());
}

ForeignFolder::ForeignFolder(std::string name, std::string python)
    : source(std::move(name)), python(std::move(python)), folder(source) {
  if (isHubName(source))
    folder = runHelper({"download", source});
  if (size_t at = source.find('@');
      !exists(folder) && at != std::string::npos && is_directory(Path(source.substr(0, at))))
    fail("{}: is a folder, and only a name on the hub has revisions", source.substr(0, at));
  if (!is_directory(folder))
    fail("{}: expected a folder with config.json and model.safetensors, or a name on the Hugging "
         "Face hub such as distilbert/distilgpt2",
         source);
}

std::string ForeignFolder::runHelper(std::vector<std::string> arguments) const {
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(python);
  if (!program || !llvm::sys::fs::can_execute(*program))
    fail("{}: there is no such Python, and this checkpoint needs one; name it with --python",
         python);
  arguments.insert(arguments.begin(), {*program, checkpointHelper()});
  TemporaryFile printed("txt");
  std::string output = printed.path();
  int status = llvm::sys::ExecuteAndWait(*program, llvm::to_vector_of<llvm::StringRef>(arguments),
                                         std::nullopt, {std::nullopt, output, std::nullopt});
  std::string text = llvm::StringRef(runtime::readFile(output)).rtrim('\n').str();
  if (status != 0)
    fail("{}", text.empty() ? python + " failed" : text);
  return text;
}

bool ForeignFolder::holdsAdapter() const {
  return exists(folder / kAdapterConfigFile) && !exists(folder / "config.json");
}

runtime::Json ForeignFolder::describeChat(const std::string &text,
                                          const runtime::Json &tokens) const {
  TemporaryFile given("json");
  runtime::writeFile(given.path(), runtime::Json{{"template", text}, {"tokens", tokens}}.dump());
  return runtime::parseJson(runHelper({"chat", folder, given.path()}), folder.string());
}

runtime::Safetensors ForeignFolder::openTensors() const {
  if (folder != source)
    runHelper({"weights", source, folder});
  if (holdsAdapter())
    return runtime::Safetensors(folder / "adapter_model.safetensors");
  auto has = [&](const std::string &name) {
    return exists(folder / name) || exists(folder / (name + ".index.json"));
  };
  if (has("model.safetensors") || !has("pytorch_model.bin"))
    return runtime::Safetensors::inFolder(folder, "model");
  // The mapping outlives the file's name.
  TemporaryFile converted("safetensors");
  runHelper({"convert", folder, converted.path()});
  return runtime::Safetensors(converted.path()).renamed(folder / "pytorch_model.bin");
}

} // namespace weft::tools
