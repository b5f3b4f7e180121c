#include "dialect/Transforms/Rules.h"

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft {

namespace {

constexpr size_t kLineWidth = 100;

template <typename Range>
std::vector<std::string> toWords(Range strings) {
  std::vector<std::string> words;
  for (StringAttr string : strings)
    words.push_back(string.str());
  return words;
}

Directive fromAttr(DirectiveAttr attr) {
  Directive directive{.name = attr.getName().str(), .loc = attr.getAt()};
  for (ArgAttr arg : attr.getArgs())
    directive.args.push_back({arg.getWord().str(), arg.getNumber()});
  return directive;
}

Rule fromAttr(RuleAttr attr) {
  Rule rule{.targets = toWords(attr.getTargets()),
            .functions = toWords(attr.getFunctions()),
            .selector = {.stage = attr.getStage().str(),
                         .kind = attr.getKind().str(),
                         .ordinal = attr.getOrdinal(),
                         .variant = attr.getVariant()},
            .isLenient = attr.getLenient(),
            .isDated = attr.getDated(),
            .loc = attr.getAt()};
  for (DirectiveAttr condition : attr.getConditions())
    for (ArgAttr arg : condition.getArgs())
      rule.conditions.push_back({arg.getWord().str(), condition.getName().str(),
                                 arg.getNumber().value_or(0), condition.getAt()});
  if (attr.getDims())
    rule.selector.dims = toWords(attr.getDims().getAsRange<StringAttr>());
  for (DirectiveAttr directive : attr.getDirectives())
    rule.directives.push_back(fromAttr(directive));
  return rule;
}

DirectiveAttr toAttr(MLIRContext *context, const Directive &directive) {
  auto args = llvm::map_to_vector(
      directive.args, [&](const Arg &arg) { return ArgAttr::get(context, arg.word, arg.number); });
  return DirectiveAttr::get(context, directive.name, args, directive.loc);
}

Attribute toAttr(MLIRContext *context, const Rule &rule) {
  auto strings = [&](ArrayRef<std::string> words) {
    return llvm::map_to_vector(
        words, [&](const std::string &word) { return StringAttr::get(context, word); });
  };
  auto directives = llvm::map_to_vector(
      rule.directives, [&](const Directive &each) { return toAttr(context, each); });
  auto conditions = llvm::map_to_vector(rule.conditions, [&](const SizeCondition &each) {
    return toAttr(context, Directive{each.comparison, {{each.dim, each.number}}, each.loc});
  });
  const Selector &selector = rule.selector;
  ArrayAttr dims;
  if (selector.dims)
    dims = ArrayAttr::get(context, llvm::to_vector_of<Attribute>(strings(*selector.dims)));
  return RuleAttr::get(context, strings(rule.targets), strings(rule.functions), selector.stage,
                       selector.kind, dims, selector.ordinal, selector.variant, directives,
                       conditions, rule.isLenient, rule.isDated, rule.loc);
}

std::string headingOf(const Rule &rule) {
  std::string heading;
  if (!rule.targets.empty())
    heading = "for " + llvm::join(rule.targets, ", ") + " ";
  if (!rule.functions.empty())
    heading += "in " + llvm::join(rule.functions, ", ") + " ";
  if (!rule.conditions.empty())
    heading +=
        "if " +
        llvm::join(llvm::map_range(rule.conditions, std::mem_fn(&SizeCondition::str)), ", ") + " ";
  return heading;
}

/// On one line if that fits, and otherwise with its directives filling lines of their own.
std::string laidOut(const Rule &rule, const std::string &indent) {
  std::string comment = rule.comment.empty() ? "" : "  # " + rule.comment;
  if (std::string line = indent + toText(rule) + comment; line.size() <= kLineWidth)
    return line + "\n";
  std::string text = indent + rule.selector.str() + " {" + comment;
  size_t width = kLineWidth;
  for (const Directive &directive : rule.directives) {
    std::string spelled = " " + directive.str();
    if (width + spelled.size() > kLineWidth) {
      text += "\n" + indent + " ";
      width = indent.size() + 1;
    }
    text += spelled;
    width += spelled.size();
  }
  return text + "\n" + indent + "}\n";
}

} // namespace

std::string Directive::str() const {
  auto spell = [](const Arg &arg) {
    if (!arg.number)
      return arg.word;
    return (arg.word.empty() ? "" : arg.word + ": ") + std::to_string(*arg.number);
  };
  return name + "(" + llvm::join(llvm::map_range(args, spell), ", ") + ")";
}

bool SizeCondition::holdsFor(int64_t size) const {
  if (comparison == "!=")
    return size != number;
  return StringRef(comparison).contains(size < number ? '<' : size > number ? '>' : '=');
}

std::string Selector::str() const {
  std::string text = stage;
  if (!kind.empty())
    text += ":" + kind;
  if (dims)
    text += "[" + llvm::join(*dims, ", ") + "]";
  if (ordinal != 0)
    text += "@" + std::to_string(ordinal);
  if (variant != 0)
    text += "/" + std::to_string(variant);
  return text;
}

Rules rulesOf(ModuleOp module) {
  Rules rules;
  if (auto attrs = module->getAttrOfType<ArrayAttr>(kRulesAttr))
    for (RuleAttr rule : attrs.getAsRange<RuleAttr>())
      rules.push_back(fromAttr(rule));
  return rules;
}

void setRules(ModuleOp module, const Rules &rules) {
  auto attrs = llvm::map_to_vector(
      rules, [&](const Rule &rule) { return toAttr(module.getContext(), rule); });
  if (rules.empty())
    module->removeAttr(kRulesAttr);
  else
    module->setAttr(kRulesAttr, ArrayAttr::get(module.getContext(), attrs));
}

bool hasDatedRules(ModuleOp module) {
  return llvm::any_of(rulesOf(module), std::mem_fn(&Rule::isDated));
}

std::string toText(const Rule &rule) {
  std::string text = rule.selector.str() + " { ";
  for (const Directive &directive : rule.directives)
    text += directive.str() + " ";
  return text + "}";
}

std::string toText(const Rules &rules) {
  std::string text = "schedule version " + std::to_string(kScheduleVersion) + "\n";
  std::optional<std::string> open;
  auto close = [&] { text += open.value_or("").empty() ? "" : "}\n"; };
  for (const Rule &rule : rules) {
    if (std::string heading = headingOf(rule); heading != open) {
      close();
      text += heading.empty() ? "\n" : "\n" + heading + "{\n";
      open = heading;
    }
    text += laidOut(rule, open->empty() ? "" : "  ");
  }
  close();
  return text;
}

} // namespace weft
