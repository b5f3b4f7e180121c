#include "frontend/check/CheckpointBlock.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

using Kind = Stmt::Kind;

class CheckpointReader : Directives {
public:
  CheckpointReader(Evaluator &evaluator, const ForeignConfig *config)
      : evaluator(evaluator), context(evaluator.context), config(config) {}

  CheckpointBlock read(const Stmt &block, Scope &file) {
    llvm::SaveAndRestore<Directives *> directing(evaluator.directives, this);
    Scope &scope = evaluator.makeScope(Scope::Kind::Code, &file);
    for (const Stmt &stmt : block.body)
      attempt([&] { evaluator.execute(stmt, scope); });
    // With no config, a branch that names tensors may have been skipped.
    bool branches = false;
    for (const Stmt &stmt : block.body)
      stmt.walkScope([&](const Stmt &inner) { branches |= inner.kind == Kind::If; });
    if (context.diagnostics.count() == 0 && (config || !branches))
      expectAllMapped(block);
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

  void execute(const Stmt &stmt, Scope &scope) override {
    if (stmt.kind == Kind::Setting)
      set(stmt, scope);
    else if (stmt.kind == Kind::Mapping)
      map(stmt, scope);
    else if (stmt.kind == Kind::Prefix)
      result.tensors.prefix = text(stmt.values[0], scope);
    else if (stmt.kind == Kind::Tokenizer)
      result.tensors.tokenizer = text(stmt.values[0], scope);
    else
      for (const Expr &name : stmt.values)
        result.tensors.ignored.push_back(text(name, scope));
  }

  void set(const Stmt &stmt, Scope &scope) {
    const Expr &name = stmt.values[0];
    if (!evaluator.settings.isDeclared(name.text) && context.diagnostics.count() == 0)
      context.fail(Fault::Checkpoint, name.range,
                   "only a top-level constant or fixed size can be read from a config");
    Operand value = evaluator.evaluate(stmt.values[1], scope);
    if (!toSetting(value.value))
      context.mismatch(value, "a number, a truth value or a string");
    result.settings[name.text.str()] = *toSetting(value.value);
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
    std::vector<Value> axes(parameter.dims.begin(), parameter.dims.end());
    for (const Expr &source : llvm::drop_begin(stmt.values)) {
      if (source.kind == Expr::Kind::List)
        axes = std::get<ListPtr>(evaluator.evaluate(source, scope).value)->items;
      else if (source.kind == Expr::Kind::Name)
        mapping.mayBeFresh = true;
      else
        mapping.names.push_back(text(source, scope));
    }
    if (!mapping.names.empty())
      layOut(mapping, parameter, axes, stmt.values.back().range);
    result.tensors.mappings.push_back(std::move(mapping));
  }

  void layOut(TensorMapping &mapping, const Global &parameter, llvm::ArrayRef<Value> axes,
              Range range) {
    auto refuse = [&] {
      context.fail(Fault::Checkpoint, range,
                   "the stored axes must be " + spell(parameter.dims) +
                       " in some order, with any number of 1s",
                   {{parameter.range, "the parameter is declared here"}});
    };
    Dims stored;
    for (const Value &axis : axes) {
      const DimAttr *dim = std::get_if<DimAttr>(&axis);
      if (!dim && toSetting(axis) != Setting(int64_t{1}))
        refuse();
      stored.push_back(dim ? *dim : nullptr);
      mapping.storedShape.push_back(dim ? dim->getSize() : 1);
    }
    if (stored.size() - llvm::count(stored, nullptr) != parameter.dims.size() ||
        !weft::includes(stored, parameter.dims))
      refuse();
    for (DimAttr dim : parameter.dims) {
      if (!dim.isStatic())
        context.fail(Fault::Checkpoint, range,
                     "a parameter over the learned dimension " + spell(dim) +
                         " can only be 'fresh'");
      mapping.shape.push_back(dim.getSize());
      mapping.storedAxes.push_back(llvm::find(stored, dim) - stored.begin());
    }
  }

  /// `config(key, missing, null)`, where `null` defaults to `missing`.
  std::optional<Value> readConfig(const Call &call) override {
    const auto &key = context.expect<std::string>(call[0], "a key in quotes");
    if (!config)
      throw Abandon();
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
  llvm::DenseMap<const Global *, Range> mapped;
};

} // namespace

std::optional<CheckpointBlock> readCheckpointBlock(Evaluator &evaluator, const Module &main,
                                                   const ForeignConfig *config) {
  auto blocks = llvm::filter_to_vector(
      main.directives, [](const Stmt *stmt) { return stmt->kind == Kind::Checkpoint; });
  if (blocks.size() > 1)
    evaluator.context.fail(Fault::Checkpoint, blocks[1]->range,
                           "a model has only one checkpoint block",
                           {{blocks[0]->range, "the first is here"}});
  if (blocks.empty())
    return std::nullopt;
  return CheckpointReader(evaluator, config).read(*blocks[0], *main.scope);
}

} // namespace weft::frontend
