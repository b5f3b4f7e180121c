#include "tools/weft/Header.h"

#include "runtime/commands/Description.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Installation.h"
#include "tools/weft/ModelManifest.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace weft::tools {

namespace {

std::string genericHeader() { return runtime::readFile(sharedFolder() / "weft.h"); }

/// Calls the entry on one example, or on one stack of them.
std::string wrapperOf(const runtime::Json &entry) {
  std::string name = entry["name"], parameters, inputs, results;
  for (const runtime::Json &port : entry["inputs"]) {
    std::string input = asIdentifier(port["name"]) + "_in";
    parameters += ",\n    const DLTensor *" + input;
    inputs += (inputs.empty() ? "*" : ", *") + input;
  }
  for (int index = 0; const runtime::Json &port : entry["outputs"]) {
    std::string output = asIdentifier(port["name"]) + "_out";
    parameters += ",\n    DLManagedTensor **" + output;
    results += runtime::formatted("  *{} = outputs[{}];\n", output, index++);
  }
  return runtime::formatted(
      "\n/// {0}\n"
      "static inline @_error *@_call_{1}(\n"
      "    @_model *model{2}) {{\n"
      "  const DLTensor {3};\n"
      "  DLManagedTensor *outputs[{4}];\n"
      "  @_error *error = @_call(model, \"{5}\", inputs, {6}, outputs, {4});\n"
      "{7}"
      "  return error;\n"
      "}}\n",
      runtime::formatEntry(entry), asIdentifier(name), parameters,
      inputs.empty() ? "*inputs = NULL" : "inputs[] = {" + inputs + "}", entry["outputs"].size(),
      name, entry["inputs"].size(), results);
}

std::string replaced(llvm::StringRef text, llvm::StringRef from, llvm::StringRef to) {
  return llvm::join(llvm::split(text, from), to);
}

} // namespace

std::string asIdentifier(std::string text) {
  std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), '_');
  return text;
}

std::vector<std::string> interfaceFunctions() {
  std::string header = genericHeader();
  llvm::Regex declaration(R"(^[^/].*weft_([a-z_]+)\()");
  std::vector<std::string> names;
  for (llvm::StringRef line : llvm::split(header, '\n'))
    if (llvm::SmallVector<llvm::StringRef> found; declaration.match(line, &found))
      names.push_back(found[1].str());
  return names;
}

std::string describeInC(mlir::ModuleOp module, const std::string &name) {
  runtime::Manifest manifest = manifestOf(module);
  std::string text = runtime::formatted("{} Do not edit it.\n//\n", kHeaderMark) +
                     replaced(genericHeader(), "weft_", name + "_");
  for (const runtime::Entry &entry : manifest.entries)
    text += replaced(wrapperOf(runtime::describeEntry(manifest, entry)), "@", name);
  return text;
}

} // namespace weft::tools
