#include "frontend/check/CheckpointBlock.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

using Kind = Stmt::Kind;

/// The key of `config("key", ...)`, or null for any other expression.
const Expr *keyOf(const Expr &expr) {
  bool isKey = expr.kind == Expr::Kind::Call && expr.operands[0].isName("config") &&
               expr.operands.size() > 1 && expr.operands[1].kind == Expr::Kind::String;
  return isKey ? &expr.operands[1] : nullptr;
}

void collectWords(const Expr &expr, std::set<std::string> &words) {
  if (expr.kind == Expr::Kind::Name || expr.kind == Expr::Kind::String)
    words.insert(expr.text.str());
  for (const Expr &operand : expr.operands)
    collectWords(operand, words);
}

void collectWords(const std::vector<Stmt> &statements, std::set<std::string> &words) {
  for (const Stmt &stmt : statements) {
    if (stmt.kind == Kind::Checkpoint)
      continue;
    for (const Expr &value : stmt.values)
      collectWords(value, words);
    collectWords(stmt.body, words);
    collectWords(stmt.otherwise, words);
  }
}

class CheckpointReader : Directives {
public:
  CheckpointReader(Evaluator &evaluator, const ForeignConfig *config)
      : evaluator(evaluator), context(evaluator.context), config(config) {}

  void read(const Stmt &block, Scope &file) {
    llvm::SaveAndRestore<Directives *> directing(evaluator.directives, this);
    Scope &scope = evaluator.makeScope(Scope::Kind::Code, &file);
    exportedPrefix.clear();
    for (const Stmt &stmt : block.body) {
      attempt([&] { evaluator.execute(stmt, scope); });
      stmt.walkScope([&](const Stmt &inner) { branches |= inner.kind == Kind::If; });
    }
  }

  bool mapsAll() const { return mapped.size() == context.parameters().size(); }

  CheckpointBlock finish(const Stmt &last) {
    // With no config, a branch that names tensors may have been skipped.
    if (context.diagnostics.count() == 0 && (config || !branches))
      expectAllMapped(last);
    return std::move(result);
  }

private:
  void expectAllMapped(const Stmt &block) {
    for (const Global *parameter : context.parameters())
      if (!mapped.contains(parameter))
        context.fail(Fault::Checkpoint, block.range,
                     "nothing here says where '" + parameter->name +
                         "' is stored; name its tensor, or call it 'fresh'",
                     {{parameter->range, "it is declared here"}});
  }

  std::string text(const Expr &expr, Scope &scope) {
    return context.expect<std::string>(evaluator.evaluate(expr, scope), "a name in quotes");
  }

  std::string keyIn(const Expr &label, Scope &scope) {
    return label.kind == Expr::Kind::String ? text(label, scope) : label.text.str();
  }

  void execute(const Stmt &stmt, Scope &scope) override {
    if (stmt.kind == Kind::Setting)
      set(stmt, scope);
    else if (stmt.kind == Kind::Mapping)
      map(stmt, scope);
    else if (stmt.kind == Kind::Export)
      exportKey(keyIn(stmt.values[0].operands[0], scope),
                evaluator.evaluate(stmt.values[0].operands[1], scope));
    else if (stmt.kind == Kind::Labels)
      nameLabels(stmt.values[0], scope);
    else if (stmt.kind == Kind::Prefix)
      result.tensors.prefix = exportedPrefix = text(stmt.values[0], scope);
    else if (stmt.kind == Kind::Tokenizer)
      result.tensors.tokenizer = text(stmt.values[0], scope);
    else if (stmt.kind == Kind::Fits)
      for (const Expr &item : stmt.values)
        text(item, scope);
    else
      for (const Expr &item : stmt.values)
        ignore(item, scope);
  }

  void ignore(const Expr &item, Scope &scope) {
    if (const Expr *key = keyOf(item)) {
      result.tensors.readKeys.insert(text(*key, scope));
      return;
    }
    Operand named = evaluator.evaluate(item, scope);
    if (const auto *parameter = named.as<Global *>())
      result.tensors.dispensable.insert((*parameter)->name);
    else
      result.tensors.ignored.push_back(context.expect<std::string>(named, "a name in quotes"));
  }

  void set(const Stmt &stmt, Scope &scope) {
    const Expr &name = stmt.values[0];
    if (!evaluator.settings.isDeclared(name.text) && context.diagnostics.count() == 0)
      context.fail(Fault::Checkpoint, name.range,
                   "only a top-level constant or fixed size can be read from a config");
    // A setting that is simply a key's value is exported under that key.
    if (const Expr *key = keyOf(stmt.values[1]))
      if (auto values = evaluator.settings.values(); values.contains(name.text.str()))
        exportSetting(text(*key, scope), values.at(name.text.str()), stmt.values[1], scope);
    result.settings[name.text.str()] = expectSetting(evaluator.evaluate(stmt.values[1], scope));
  }

  void exportSetting(const std::string &key, const Setting &value, const Expr &call, Scope &scope) {
    if (!result.tensors.exportedConfig.try_emplace(key, value).second)
      return;
    for (const Expr &argument : call.operands)
      if (argument.kind == Expr::Kind::Labelled && argument.operands[0].text == "null" &&
          toSetting(evaluator.evaluate(argument.operands[1], scope).value) == value)
        result.tensors.nullKeys.insert(key);
  }

  Setting expectSetting(const Operand &value) {
    if (!toSetting(value.value))
      context.mismatch(value, "a number, a truth value or a string");
    return *toSetting(value.value);
  }

  void exportKey(llvm::StringRef key, const Operand &value) {
    result.tensors.exportedConfig[key.str()] = expectSetting(value);
    result.tensors.nullKeys.erase(key.str());
  }

  void nameLabels(const Expr &labelled, Scope &scope) {
    Operand named = evaluator.evaluate(labelled.operands[0], scope);
    if (!context.expectDim(named).isLearned())
      context.mismatch(named, "a learned dimension");
    result.tensors.labelKeys[context.expectDim(named).getBaseName().str()] =
        text(labelled.operands[1], scope);
  }

  void map(const Stmt &stmt, Scope &scope) {
    Operand target = evaluator.evaluate(stmt.values[0], scope);
    const Global &parameter = *context.expect<Global *>(target, "a parameter");
    if (parameter.role != Role::Parameter)
      context.mismatch(target, "a parameter");
    if (auto [first, isNew] = mapped.try_emplace(&parameter, target.range); !isNew)
      context.fail(Fault::Checkpoint, target.range, "'" + parameter.name + "' already has a tensor",
                   {{first->second, "it is given here"}});

    TensorMapping mapping;
    mapping.parameter = parameter.name;
    for (DimAttr dim : parameter.dims) {
      mapping.axes.push_back({{mapping.shape.size()}});
      mapping.shape.push_back(dim.isStatic() ? dim.getSize() : 0);
      mapping.dims.push_back(dim.getBaseName().str());
    }
    std::optional<Operand> part;
    for (const Expr &source : llvm::drop_begin(stmt.values)) {
      if (source.kind == Expr::Kind::List)
        layOut(mapping, parameter, source, scope);
      else if (source.kind == Expr::Kind::Labelled)
        part = evaluator.evaluate(source.operands[1], scope);
      else if (source.kind == Expr::Kind::Name)
        mapping.mayBeFresh = true;
      else
        mapping.names.push_back(text(source, scope));
    }
    choosePart(mapping, part, stmt.values.back().range);
    if (!mapping.names.empty())
      mapping.exportedName = exportedPrefix + mapping.names[0];
    result.tensors.mappings.push_back(std::move(mapping));
  }

  void collectFactors(const Expr &axis, Scope &scope, std::vector<Operand> &factors) {
    if (!axis.isOperator("*")) {
      factors.push_back(evaluator.evaluate(axis, scope));
      return;
    }
    for (const Expr &side : axis.operands)
      collectFactors(side, scope, factors);
  }

  void layOut(TensorMapping &mapping, const Global &parameter, const Expr &axes, Scope &scope) {
    auto refuse = [&](const llvm::Twine &message) {
      context.fail(Fault::Checkpoint, axes.range, message,
                   {{parameter.range, "the parameter is declared here"}});
    };
    mapping.axes.clear();
    Dims stored;
    for (const Expr &axis : axes.operands) {
      std::vector<Operand> factors;
      collectFactors(axis, scope, factors);
      std::vector<StoredFactor> &described = mapping.axes.emplace_back();
      for (const Operand &factor : factors) {
        const auto *dim = factor.as<DimAttr>();
        if (!dim) {
          described.push_back({std::nullopt, context.expectCount(factor, 1)});
          continue;
        }
        if (!dim->isStatic() && factors.size() > 1)
          refuse("the learned dimension " + spell(*dim) + " must be a stored axis by itself");
        stored.push_back(*dim);
        described.push_back({llvm::find(parameter.dims, *dim) - parameter.dims.begin()});
      }
    }
    if (stored.size() != parameter.dims.size() || !weft::includes(stored, parameter.dims))
      refuse("the stored axes must have each of " + spell(parameter.dims) +
             " once, and no other dimension");
  }

  void choosePart(TensorMapping &mapping, const std::optional<Operand> &part, Range range) {
    llvm::SmallVector<int64_t> counts;
    for (const std::vector<StoredFactor> &axis : mapping.axes)
      for (StoredFactor factor : axis)
        if (factor.parts > 1)
          counts.push_back(factor.parts);
    if (counts.size() != (part ? 1 : 0))
      context.fail(Fault::Checkpoint, range,
                   "a tensor that holds several parameters has one number above 1 among its axes, "
                   "and 'part:' after them says which this is");
    if (!part)
      return;
    mapping.part = context.expectCount(*part, 0);
    if (mapping.part >= counts[0])
      context.mismatch(*part, llvm::formatv("a part from 0 to {0}", counts[0] - 1));
  }

  /// `config(key, missing, null)`, where `null` defaults to `missing`.
  std::optional<Value> readConfig(const Call &call) override {
    const auto &key = context.expect<std::string>(call[0], "a key in quotes");
    if (!config)
      throw Abandon();
    result.tensors.readKeys.insert(key);
    auto found = config->values.find(key);
    bool present = found != config->values.end();
    if (!present || !found->second) {
      const Operand &fallback = present && call[2].isGiven() ? call[2] : call[1];
      if (!fallback.isGiven())
        refuseConfig("it needs a value for '" + key + "'");
      return fallback.value;
    }
    Setting model = toSetting(call[1].value).value_or(*found->second);
    std::optional<Setting> value = convertLike(*found->second, model);
    if (!value)
      refuseConfig(llvm::formatv("'{0}' must be {1}, but is {2}", key, describeType(model),
                                 describe(toValue(*found->second))));
    return toValue(*value);
  }

  [[noreturn]] void refuseConfig(const llvm::Twine &message) {
    context.diagnostics.report(Fault::Setting, config->path, message);
    throw Halt();
  }

  Evaluator &evaluator;
  Context &context;
  const ForeignConfig *config;
  CheckpointBlock result;
  std::string exportedPrefix;
  bool branches = false;
  llvm::DenseMap<const Global *, Range> mapped;
};

} // namespace

CheckpointClaims readClaims(const Module &module) {
  CheckpointClaims claims;
  for (const Stmt &block : module.statements)
    for (const Stmt &stmt :
         block.kind == Kind::Checkpoint ? llvm::ArrayRef(block.body) : llvm::ArrayRef<Stmt>())
      stmt.walkScope([&](const Stmt &inner) {
        for (const Expr &value : inner.values)
          collectWords(value, inner.kind == Kind::Fits ? claims.fits : claims.words);
      });
  return claims;
}

std::optional<CheckpointBlock> readCheckpointBlocks(Evaluator &evaluator,
                                                    const ForeignConfig *config) {
  CheckpointReader reader(evaluator, config);
  std::vector<std::pair<const Stmt *, Scope *>> found;
  for (const Module *module : evaluator.modules.declared) {
    auto blocks = llvm::filter_to_vector(
        module->directives, [](const Stmt *stmt) { return stmt->kind == Kind::Checkpoint; });
    if (blocks.size() > 1)
      evaluator.context.fail(Fault::Checkpoint, blocks[1]->range,
                             "a file has only one checkpoint block",
                             {{blocks[0]->range, "the first is here"}});
    if (!blocks.empty())
      found.emplace_back(blocks[0], module->scope);
  }
  if (found.empty())
    return std::nullopt;
  for (auto [block, file] : found)
    reader.read(*block, *file);
  // A model that only uses a file with a block need not be importable itself.
  if (found.back().second != evaluator.modules.main().scope && !config && !reader.mapsAll())
    return std::nullopt;
  CheckpointBlock block = reader.finish(*found.back().first);
  for (const Module *module : evaluator.modules.declared)
    if (!module->file.inLibrary)
      collectWords(module->statements, block.tensors.words);
  return block;
}

} // namespace weft::frontend
