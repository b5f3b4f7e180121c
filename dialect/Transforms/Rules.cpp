#include "dialect/Transforms/Rules.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft {

namespace {

constexpr StringLiteral kRulesAttr = "weft.schedule";
constexpr size_t kLineWidth = 100;

/// Reads a dictionary whose entries may be missing, since people write IR too.
struct Entries {
  explicit Entries(Attribute attribute) : dictionary(dyn_cast<DictionaryAttr>(attribute)) {}

  template <typename Attr>
  Attr get(StringRef key) const {
    return dictionary ? dictionary.getAs<Attr>(key) : nullptr;
  }
  std::string text(StringRef key) const {
    return get<StringAttr>(key) ? get<StringAttr>(key).str() : "";
  }
  std::optional<int64_t> number(StringRef key) const {
    return get<IntegerAttr>(key) ? std::optional(get<IntegerAttr>(key).getInt()) : std::nullopt;
  }
  ArrayRef<Attribute> list(StringRef key) const {
    return get<ArrayAttr>(key) ? get<ArrayAttr>(key).getValue() : ArrayRef<Attribute>();
  }
  std::vector<std::string> texts(StringRef key) const {
    std::vector<std::string> found;
    for (Attribute item : list(key))
      if (auto text = dyn_cast<StringAttr>(item))
        found.push_back(text.str());
    return found;
  }

  DictionaryAttr dictionary;
};

Directive directiveFrom(const Entries &entries) {
  Directive directive{.name = entries.text("name"), .loc = entries.get<LocationAttr>("at")};
  for (Attribute arg : entries.list("args"))
    directive.args.push_back({Entries(arg).text("word"), Entries(arg).number("number")});
  return directive;
}

Rule ruleFrom(const Entries &entries) {
  Rule rule{.targets = entries.texts("for"),
            .functions = entries.texts("in"),
            .selector = {.stage = entries.text("stage"),
                         .kind = entries.text("kind"),
                         .ordinal = entries.number("ordinal").value_or(0),
                         .variant = entries.number("variant").value_or(0)},
            .loc = entries.get<LocationAttr>("at")};
  if (entries.get<ArrayAttr>("dims"))
    rule.selector.dims = entries.texts("dims");
  for (Attribute directive : entries.list("do"))
    rule.directives.push_back(directiveFrom(Entries(directive)));
  return rule;
}

class RuleWriter {
public:
  explicit RuleWriter(MLIRContext *context) : builder(context) {}

  Attribute write(const Arg &arg) {
    return dictionary({{"word", text(arg.word)},
                       {"number", arg.number ? builder.getI64IntegerAttr(*arg.number) : nullptr}});
  }
  Attribute write(const Directive &directive) {
    return dictionary(
        {{"name", text(directive.name)}, {"args", list(directive.args)}, {"at", directive.loc}});
  }
  Attribute write(const Rule &rule) {
    const Selector &selector = rule.selector;
    return dictionary({{"for", rule.targets.empty() ? nullptr : list(rule.targets)},
                       {"in", rule.functions.empty() ? nullptr : list(rule.functions)},
                       {"stage", text(selector.stage)},
                       {"kind", text(selector.kind)},
                       {"dims", selector.dims ? list(*selector.dims) : nullptr},
                       {"ordinal", count(selector.ordinal)},
                       {"variant", count(selector.variant)},
                       {"do", list(rule.directives)},
                       {"at", rule.loc}});
  }
  Attribute write(const std::string &word) { return builder.getStringAttr(word); }

  template <typename Item>
  Attribute list(const std::vector<Item> &items) {
    return builder.getArrayAttr(
        llvm::map_to_vector(items, [&](const Item &item) { return write(item); }));
  }

private:
  Attribute text(const std::string &word) { return word.empty() ? nullptr : write(word); }
  Attribute count(int64_t number) {
    return number == 0 ? nullptr : builder.getI64IntegerAttr(number);
  }
  Attribute dictionary(ArrayRef<std::pair<StringRef, Attribute>> entries) {
    NamedAttrList present;
    for (auto [key, value] : entries)
      if (value)
        present.set(key, value);
    return present.getDictionary(builder.getContext());
  }

  Builder builder;
};

std::string headingOf(const Rule &rule) {
  std::string heading;
  if (!rule.targets.empty())
    heading = "for " + llvm::join(rule.targets, ", ") + " ";
  if (!rule.functions.empty())
    heading += "in " + llvm::join(rule.functions, ", ") + " ";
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
  for (Attribute rule : Entries(module->getAttrDictionary()).list(kRulesAttr))
    rules.push_back(ruleFrom(Entries(rule)));
  return rules;
}

void setRules(ModuleOp module, const Rules &rules) {
  if (rules.empty())
    module->removeAttr(kRulesAttr);
  else
    module->setAttr(kRulesAttr, RuleWriter(module.getContext()).list(rules));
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
