#include "lowering/Schedule/Apply.h"

#include "dialect/IR/Stages.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Names.h"
#include "lowering/Schedule/Tiles.h"
#include "lowering/Schedule/Undo.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_APPLYSUMSPASS
#define GEN_PASS_DEF_APPLYTENSORSPASS
#define GEN_PASS_DEF_APPLYKERNELSPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr size_t kMostListedNames = 8;

std::string listOf(ArrayRef<std::string> names) {
  return llvm::join(names.take_front(kMostListedNames), ", ") +
         (names.size() > kMostListedNames ? ", ..." : "");
}

/// A hint can make a kernel whose default tiles would be wrong for it.
void dropIllegalDefaults(KernelOp kernel, const Limits &limits) {
  Schedule schedule = Schedule::of(kernel);
  llvm::erase_if(schedule.tiles, [&](Tiling tiling) {
    return !whyNotTile(kernel, tiling.dim).empty() ||
           tiling.size % tileStep(kernel, tiling.dim, limits.pairs) != 0;
  });
  if (!whyNotParts(kernel, schedule).empty())
    schedule.parts = 1;
  schedule.applyTo(kernel);
}

std::set<DirectiveIndex> indicesIn(ModuleOp module, StringRef attribute) {
  std::set<DirectiveIndex> indices;
  if (auto numbers = module->getAttrOfType<DenseI64ArrayAttr>(attribute))
    for (int64_t at = 0; at + 1 < numbers.size(); at += 2)
      indices.insert({static_cast<size_t>(numbers[at]), static_cast<size_t>(numbers[at + 1])});
  return indices;
}

void setIndices(ModuleOp module, StringRef attribute, const std::set<DirectiveIndex> &indices) {
  SmallVector<int64_t> numbers;
  for (DirectiveIndex index : indices)
    numbers.append({static_cast<int64_t>(index.rule), static_cast<int64_t>(index.directive)});
  if (!numbers.empty())
    module->setAttr(attribute, DenseI64ArrayAttr::get(module.getContext(), numbers));
}

/// Whether `pattern` names a stage that is compiled otherwise than at version 1, or one that is
/// derived from such a stage.
bool namesRewritten(ModuleOp module, const std::string &pattern) {
  auto isNamed = [&](StringRef stage) {
    StringRef rest = pattern;
    return matchesPattern(pattern, stage.str()) ||
           (rest.consume_front(stage) &&
            llvm::any_of(std::array{".grad", ".again", ".guard"},
                         [&](StringRef step) { return rest.starts_with(step); }));
  };
  return llvm::any_of(module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
    auto stages = function->getAttrOfType<ArrayAttr>(kRewrittenAttr);
    return stages && llvm::any_of(stages.getAsValueRange<StringAttr>(), isNamed);
  });
}

/// Carries out one phase of a module's rules.
class Applier {
public:
  Applier(ModuleOp module, const std::deque<FunctionScope> &scopes, Phase phase, Limits limits)
      : module(module), scopes(scopes), phase(phase), limits(std::move(limits)),
        rules(rulesOf(module)), faulty(refusedIn(module)),
        dropped(indicesIn(module, kDroppedAttr)) {}

  void run() {
    for (size_t index : llvm::seq(rules.size()))
      if (checkSpelling(index) && (phase == Phase::Sums || isFor(rules[index], limits)) &&
          meetsConditions(index))
        select(index);
    for (const DirectiveKind *kind : directiveKinds()) {
      if (kind == &directives::tile && phase == Phase::Kernels)
        for (const FunctionScope &scope : scopes)
          for (KernelOp kernel : scope.getKernels())
            dropIllegalDefaults(kernel, limits);
      applySlot(kind->name);
    }
    for (auto &[kernel, block] : blocks) {
      if (block->culprit)
        reject(*block->culprit, block->fault);
      else
        block->undo.dismiss();
    }
    for (const auto &[index, verdict] : passedOver)
      if (!used.contains(index))
        reject(index, verdict.reason);
    setIndices(module, kRefusedAttr, faulty);
    setIndices(module, kDroppedAttr, dropped);
  }

private:
  /// One directive's claim on one op.
  struct Claim {
    /// A kernel's own name counts for more than that of something in it.
    bool isDirect = false;
    DirectiveIndex index;
    const OpName *name = nullptr;

    auto rank() const { return std::pair(isDirect, index); }
  };
  /// A GPU's kernel, whose numbers must fit together in the end, but need not on the way.
  struct ChangedBlock {
    explicit ChangedBlock(KernelOp kernel) : undo(kernel) {}

    Undo undo;
    /// The directive since which it has had a fault.
    std::optional<DirectiveIndex> culprit;
    std::string fault;
  };
  struct Match {
    Operation *op;
    const OpName *name;
    const FunctionScope *scope;
  };

  const Directive &at(DirectiveIndex index) const {
    return rules[index.rule].directives[index.directive];
  }

  void report(LocationAttr loc, const Twine &message) const {
    emitError(loc ? Location(loc) : module->getLoc(), message);
  }

  void refuse(DirectiveIndex index, const Twine &message) {
    if (faulty.insert(index).second)
      report(at(index).loc, message);
  }

  void refuseRule(size_t rule, const Twine &message) {
    bool isNew = false;
    for (size_t directive : llvm::seq(std::max<size_t>(rules[rule].directives.size(), 1)))
      isNew |= faulty.insert({rule, directive}).second;
    if (isNew)
      report(rules[rule].loc, message);
  }

  bool mayDrop(size_t index) const {
    const Rule &rule = rules[index];
    return rule.isLenient || (rule.isDated && namesRewritten(module, rule.selector.stage));
  }

  /// For a directive that is well formed, but does not fit this model.
  void reject(DirectiveIndex index, const Twine &message) {
    if (!mayDrop(index.rule))
      refuse(index, message);
    else if (dropped.insert(index).second)
      emitWarning(at(index).loc ? Location(at(index).loc) : module->getLoc())
          << "dropped '" << at(index).str() << "': " << message;
  }

  void rejectRule(size_t rule, const Twine &message) {
    if (!mayDrop(rule)) {
      refuseRule(rule, message);
      return;
    }
    bool isNew = false;
    for (size_t directive : llvm::seq(std::max<size_t>(rules[rule].directives.size(), 1)))
      isNew |= dropped.insert({rule, directive}).second;
    if (isNew)
      emitWarning(rules[rule].loc ? Location(rules[rule].loc) : module->getLoc())
          << "dropped this rule: " << message;
  }

  bool meetsConditions(size_t index) {
    return llvm::all_of(rules[index].conditions, [&](const SizeCondition &condition) {
      for (DimOp op : module.getOps<DimOp>())
        if (op.getDim().isStatic() && findDim(op.getDim(), condition.dim))
          return condition.holdsFor(op.getDim().getSize());
      rejectRule(index, "the model has no dimension '" + condition.dim + "' of a fixed size");
      return false;
    });
  }

  bool checkSpelling(size_t index) {
    const Rule &rule = rules[index];
    std::vector<std::string> targets(runtime::kCpuNames.begin(), runtime::kCpuNames.end());
    targets.insert(targets.end(), {"cuda", "opencl"});
    for (const std::string &target : rule.targets) {
      if (llvm::none_of(targets, std::bind_front(matchesPattern, target))) {
        refuseRule(index, "there is no target '" + target + "', only " + listOf(targets));
        return false;
      }
    }
    for (auto [position, directive] : llvm::enumerate(rule.directives)) {
      const DirectiveKind *kind = findDirective(directive.name);
      if (std::string fault = whyMisspelt(directive); !fault.empty())
        refuse({index, position}, fault);
      else if (kind->onSums && !rule.targets.empty())
        refuse({index, position}, "all targets share the order of sums; move it out of the 'for'");
      else if (!kind->onKernels && rule.selector.variant != 0)
        refuse({index, position},
               "'" + directive.name + "' acts before there are kernels, so its name takes no '/'");
    }
    return true;
  }

  bool actsNow(DirectiveIndex index) const {
    return !faulty.contains(index) && !dropped.contains(index) &&
           findDirective(at(index).name)->in(phase);
  }

  void select(size_t index) {
    const Rule &rule = rules[index];
    auto acts = [&](size_t position) { return actsNow({index, position}); };
    if (rule.directives.empty() ? phase != Phase::Kernels
                                : llvm::none_of(llvm::seq(rule.directives.size()), acts))
      return;
    if (!checkFunctions(index))
      return;
    std::vector<Match> &found = matches[index];
    for (const FunctionScope &scope : scopes)
      if (isIn(rule, scope.getName()))
        for (const OpName &name : scope.getNames())
          if (name.matches(rule.selector))
            for (Operation *op : name.ops)
              if ((phase == Phase::Sums || !isa<LoopOp>(op)) &&
                  (phase != Phase::Kernels || rule.selector.variant == 0 ||
                   rule.selector.variant == scope.variantOf(op)))
                found.push_back({op, &name, &scope});
    if (found.empty())
      rejectRule(index, "'" + rule.selector.str() + "' names nothing" + whatThereIs(rule));
  }

  /// A function's name starts with that of its entry or task.
  bool mayBeLeftOut(StringRef pattern) const {
    auto leftOut = module->getAttrOfType<ArrayAttr>(kLeftOutAttr);
    return leftOut &&
           (pattern.contains('*') ||
            llvm::is_contained(leftOut.getAsValueRange<StringAttr>(), pattern.split('.').first));
  }

  /// Whether the rule is in a function that is being built.
  bool checkFunctions(size_t index) {
    auto names = llvm::map_to_vector(scopes, std::mem_fn(&FunctionScope::getName));
    for (const std::string &function : rules[index].functions) {
      if (!mayBeLeftOut(function) &&
          llvm::none_of(names, std::bind_front(matchesPattern, function))) {
        // The rules of one block share the fault, and the first of them reports it as an error.
        if (unknownFunctions.insert(function).second || mayDrop(index))
          rejectRule(index, "there is no function '" + function + "', only " + listOf(names));
        return false;
      }
    }
    return llvm::any_of(names, std::bind_front(isIn, std::cref(rules[index])));
  }

  std::string whatThereIs(const Rule &rule) const {
    llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> stages, alike;
    for (const FunctionScope &scope : scopes) {
      for (const OpName &name : scope.getNames()) {
        if (!isIn(rule, scope.getName()))
          continue;
        stages.insert(name.full.stage);
        if (name.matches({rule.selector.stage}) || name.matches({rule.selector.stage + ".*"}))
          alike.insert(name.brief.str());
      }
    }
    std::string text = rule.functions.empty() ? "" : " in " + llvm::join(rule.functions, ", ");
    if (!alike.empty())
      return text + "; there is " + listOf(alike.getArrayRef());
    std::string guess = nearestTo(rule.selector.stage, stages.getArrayRef());
    return text + (guess.empty() ? "; 'weft schedule' prints the names" : guess);
  }

  /// A kernel goes by its anchor. Where a rule names no anchor, as when a later default fuses more,
  /// it means the kernels that compute what it names.
  void claimKernels(ArrayRef<Match> found, DirectiveIndex index,
                    llvm::MapVector<Operation *, SmallVector<Claim, 1>> &claims) const {
    auto isAnchor = [](const Match &match) { return anchorOf(kernelOf(match.op)) == match.op; };
    SmallPtrSet<const FunctionScope *, 4> anchored;
    for (const Match &match : llvm::make_filter_range(found, isAnchor))
      if (!isa<PackOp>(match.op))
        anchored.insert(match.scope);
    for (const Match &match : found) {
      KernelOp kernel = kernelOf(match.op);
      if (isAnchor(match) || !anchored.contains(match.scope))
        claims[kernel].push_back({isAnchor(match), index, &match.scope->nameOf(anchorOf(kernel))});
    }
  }

  void applySlot(StringRef slot) {
    llvm::MapVector<Operation *, SmallVector<Claim, 1>> claims;
    for (const auto &[rule, found] : matches) {
      for (size_t position : llvm::seq(rules[rule].directives.size())) {
        DirectiveIndex index{rule, position};
        if (!actsNow(index) || findDirective(at(index).name)->slot != slot)
          continue;
        if (findDirective(at(index).name)->ofKernel)
          claimKernels(found, index, claims);
        else
          for (const Match &match : found)
            claims[match.op].push_back({true, index, match.name});
      }
    }
    for (auto &[op, contenders] : claims)
      settle(op, contenders);
  }

  Verdict carryOut(const Claim &claim, Operation *op) {
    DirectiveKind::Apply apply = findDirective(at(claim.index).name)->in(phase);
    if (!limits.isGpu() || phase != Phase::Kernels)
      return apply(at(claim.index).args, op, limits);
    std::unique_ptr<ChangedBlock> &block = blocks[kernelOf(op)];
    if (!block)
      block = std::make_unique<ChangedBlock>(kernelOf(op));
    Verdict verdict = apply(at(claim.index).args, op, limits);
    std::optional<std::string> fault = findBlockFault(kernelOf(op));
    block->culprit = fault ? std::optional(block->culprit.value_or(claim.index)) : std::nullopt;
    block->fault = claim.name->brief.str() + ": " + fault.value_or("");
    return verdict;
  }

  /// The latest directive that concerns `op` has its way.
  void settle(Operation *op, MutableArrayRef<Claim> contenders) {
    std::ranges::sort(contenders, std::greater(), &Claim::rank);
    bool isSettled = false;
    for (const Claim &claim : contenders) {
      const DirectiveKind *kind = findDirective(at(claim.index).name);
      if (isSettled || isForEarlierTiles(op, claim, kind)) {
        used.insert(claim.index);
        continue;
      }
      Verdict verdict = carryOut(claim, op);
      verdict.reason = claim.name->brief.str() + ": " + verdict.reason;
      isSettled = verdict.isDone();
      if (verdict.kind == Verdict::Refused)
        reject(claim.index, verdict.reason);
      else if (isSettled)
        used.insert(claim.index);
      else if (auto [entry, isNew] = passedOver.try_emplace(claim.index, verdict);
               verdict.kind > entry->second.kind)
        entry->second = verdict;
      if (isSettled && kind == &directives::tile)
        tilers[op] = {claim.isDirect, claim.index.rule};
    }
  }

  /// A `tile` starts the grid afresh, and one on a kernel's own name leaves no say to other names.
  bool isForEarlierTiles(Operation *op, const Claim &claim, const DirectiveKind *kind) const {
    if (!claim.isDirect && tilers.lookup(op).first)
      return true;
    return llvm::is_contained({&directives::parallel, &directives::outer, &directives::parts},
                              kind) &&
           std::pair(claim.isDirect, claim.index.rule) < tilers.lookup(op);
  }

  ModuleOp module;
  const std::deque<FunctionScope> &scopes;
  Phase phase;
  Limits limits;
  Rules rules;
  std::set<DirectiveIndex> faulty, dropped, used;
  std::set<std::string> unknownFunctions;
  std::map<DirectiveIndex, Verdict> passedOver;
  std::map<size_t, std::vector<Match>> matches;
  DenseMap<Operation *, std::pair<bool, size_t>> tilers;
  llvm::MapVector<Operation *, std::unique_ptr<ChangedBlock>> blocks;
};

/// Whether a rule has only directives that cannot stand in a `for`.
bool isForAllTargets(const Rule &rule) {
  return rule.targets.empty() && llvm::all_of(rule.directives, [](const Directive &directive) {
           const DirectiveKind *kind = findDirective(directive.name);
           return kind && kind->onSums;
         });
}

void applyEarly(ModuleOp module, Phase phase, Limits limits) {
  if (!rulesOf(module).empty())
    Applier(module, scopesOf(module), phase, std::move(limits)).run();
}

struct ApplySums : impl::ApplySumsPassBase<ApplySums> {
  void runOnOperation() override { applyEarly(getOperation(), Phase::Sums, {}); }
};

struct ApplyTensors : impl::ApplyTensorsPassBase<ApplyTensors> {
  using ApplyTensorsPassBase::ApplyTensorsPassBase;

  void runOnOperation() override {
    applyEarly(getOperation(), Phase::Tensors, {target, lanes, pairs});
  }
};

struct ApplyKernels : impl::ApplyKernelsPassBase<ApplyKernels> {
  using ApplyKernelsPassBase::ApplyKernelsPassBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::deque<FunctionScope> scopes = scopesOf(module);
    Limits limits{target, lanes, pairs};
    if (Rules rules = rulesOf(module); !rules.empty()) {
      std::erase_if(rules, isForAllTargets);
      if (!rules.empty() &&
          llvm::none_of(rules, [&](const Rule &rule) { return isFor(rule, limits); }))
        emitWarning(rules.front().loc ? Location(rules.front().loc) : module.getLoc())
            << "no rule of this schedule is for " << limits.target << ", which keeps its default";
      Applier(module, scopes, Phase::Kernels, limits).run();
    }
    for (const FunctionScope &scope : scopes)
      for (KernelOp kernel : scope.getKernels())
        kernel->setLoc(
            inStage(anchorOf(kernel)->getLoc(), scope.nameOf(anchorOf(kernel)).brief.str()));
    if (!refusedIn(module).empty())
      signalPassFailure();
  }
};

} // namespace

std::set<DirectiveIndex> refusedIn(ModuleOp module) { return indicesIn(module, kRefusedAttr); }

Limits limitsOf(const Target &target) {
  return {.target = target.name(),
          .lanes = target.machine.lanes,
          .pairs = !target.isGpu() && target.precision == Precision::Bf16};
}

bool isFor(const Rule &rule, const Limits &limits) {
  return rule.targets.empty() || llvm::any_of(rule.targets, [&](const std::string &pattern) {
           return matchesPattern(pattern, limits.target);
         });
}

bool isIn(const Rule &rule, const std::string &scope) {
  return rule.functions.empty() || llvm::any_of(rule.functions, [&](const std::string &pattern) {
           return matchesPattern(pattern, scope);
         });
}

} // namespace weft
