#include "lowering/Schedule/Templates/Defaults.h"

#include "lowering/Schedule/Templates/Run.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace weft::templates {

static void addUsed(const Node &node, llvm::StringSet<> &used) {
  if (node.kind == Node::Kind::Use)
    used.insert(node.text);
  for (const Node &operand : node.operands)
    addUsed(operand, used);
}

std::string defaultText() {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc23-extensions"
  static constexpr char kText[] = {
#embed "cpu.templates"
  };
#pragma clang diagnostic pop
  return {kText, sizeof(kText)};
}

Templates templatesOf(ModuleOp module) {
  Templates all = parse(StringAttr::get(module.getContext(), "cpu.templates"), defaultText());
  auto file = module->getAttrOfType<ArrayAttr>(kTemplatesAttr);
  if (!file)
    return all;
  auto usual = llvm::to_vector_of<std::string>(llvm::make_first_range(all));
  Templates given = parse(cast<StringAttr>(file[0]), cast<StringAttr>(file[1]));
  llvm::StringSet<> used(llvm::from_range, usual);
  for (const auto &[name, body] : given) {
    addUsed(body, used);
    all[name] = body;
  }
  for (const auto &[name, body] : given)
    if (!used.contains(name))
      throw Fault(body.loc,
                  "'" + name + "' replaces no template, and none uses it" + nearestTo(name, usual));
  checkNames(given, all);
  return all;
}

} // namespace weft::templates
