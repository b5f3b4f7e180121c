#include "lowering/Schedule/Describe.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace weft {

namespace {

/// As one reads them: the grid, then a matmul's loops, then where things are kept.
const std::array kPrintingOrder = {
    &directives::tile,     &directives::parallel,  &directives::outer,     &directives::parts,
    &directives::band,     &directives::skip,      &directives::vectorize, &directives::prefetch,
    &directives::threads,  &directives::inFlight,  &directives::owners,    &directives::keyBlock,
    &directives::block,    &directives::registers, &directives::order,     &directives::unroll,
    &directives::stretch,  &directives::singleRow, &directives::pack,      &directives::fuse,
    &directives::layout,   &directives::store,     &directives::recompute, &directives::place,
    &directives::contract, &directives::chunk,     &directives::split};

bool actsOnKernels(const Directive &directive) { return findDirective(directive.name)->onKernels; }

bool isAnchor(Operation *op) { return kernelOf(op) && anchorOf(kernelOf(op)) == op; }

/// One rule, unless the kernels that hold the name's ops differ in what they chose.
void describeName(const OpName &name, const FunctionScope &scope, Phase phase, const Limits &limits,
                  Rules &rules) {
  std::map<int64_t, std::vector<Directive>> variants;
  std::set<std::pair<int64_t, bool>> seen;
  for (Operation *op : name.ops) {
    // A kernel may hold several ops of one name, and only its anchor speaks for it.
    int64_t variant = scope.variantOf(op);
    if (seen.contains({variant, true}) || !seen.emplace(variant, isAnchor(op)).second)
      continue;
    if (std::vector<Directive> directives = directivesOf(op, phase, limits); !directives.empty())
      variants[variant] = std::move(directives);
  }
  if (variants.empty())
    return;
  Rule shared = ruleFor(name, scope, phase, limits);
  shared.directives = variants.begin()->second;
  if (llvm::all_equal(llvm::make_second_range(variants))) {
    rules.push_back(shared);
    return;
  }
  llvm::erase_if(shared.directives, actsOnKernels);
  if (!shared.directives.empty())
    rules.push_back(shared);
  for (auto &[variant, directives] : variants) {
    Rule own = shared;
    own.selector.variant = variant;
    own.directives = std::move(directives);
    llvm::erase_if(own.directives, std::not_fn(actsOnKernels));
    if (!own.directives.empty())
      rules.push_back(std::move(own));
  }
}

} // namespace

std::vector<Directive> directivesOf(Operation *op, Phase phase, const Limits &limits) {
  std::vector<Directive> directives;
  if (isa<LoopOp>(op) && phase != Phase::Sums)
    return directives;
  KernelOp kernel = kernelOf(op);
  for (const DirectiveKind *kind : kPrintingOrder)
    if ((phase == Phase::Sums) == (kind->onSums != nullptr) && (!kind->ofKernel || isAnchor(op)))
      if (std::optional<Args> args = kind->current(kind->ofKernel ? kernel : op, limits))
        directives.push_back({kind->name.str(), std::move(*args)});
  return directives;
}

Rule ruleFor(const OpName &name, const FunctionScope &scope, Phase phase, const Limits &limits) {
  Rule rule{.functions = {scope.getName()}, .selector = name.brief};
  if (phase != Phase::Sums)
    rule.targets = {limits.target};
  if (auto place = name.ops.front()->getLoc()->findInstanceOf<FileLineColLoc>()) {
    rule.comment =
        llvm::formatv("{0}:{1}", llvm::sys::path::filename(place.getFilename()), place.getLine());
    // A file's name may hold anything, even the end of a line.
    std::ranges::replace_if(rule.comment, [](char c) { return c < ' ' || c > '~'; }, '?');
  }
  return rule;
}

Rules describeScope(const FunctionScope &scope, Phase phase, const Limits &limits) {
  Rules rules;
  for (const OpName &name : scope.getNames())
    describeName(name, scope, phase, limits, rules);
  return rules;
}

Rules describeSchedule(ModuleOp module, Phase phase, const Limits &limits) {
  Rules rules;
  for (const FunctionScope &scope : scopesOf(module))
    llvm::append_range(rules, describeScope(scope, phase, limits));
  return rules;
}

} // namespace weft
