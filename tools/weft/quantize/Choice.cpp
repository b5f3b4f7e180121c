#include "tools/weft/quantize/Choice.h"

#include "lowering/Schedule/Names.h"
#include "runtime/support/Messages.h"

namespace weft::tools {
namespace {

using runtime::ParameterStorage;
using runtime::StoredTensor;
using runtime::UsageError;

/// A classifier's few rows are no bytes to speak of, and every error in them shows.
constexpr int64_t kFewestRows = 16;
/// A table that is only looked up costs no time, so it must be this part of the model to count.
constexpr int64_t kSmallTableDivisor = 64;

int widthOf(StoredType type) {
  if (isQuantized(type))
    return type == StoredType::Int4 ? 4 : 8;
  return isHalf(type) ? 16 : 32;
}

class Chooser {
public:
  Chooser(const runtime::Safetensors &file, const WeightUses &uses) : uses(uses) {
    for (const auto &[name, tensor] : file.tensors())
      modelElements += tensor.elementCount();
  }

  ParameterStorage choose(const StoredTensor &tensor, StoredType type) const {
    if (type == StoredType::Word)
      return {};
    auto use = uses.find(tensor.name);
    if (use == uses.end() || (isHalf(type) && isHalf(storedTypeOf(tensor))))
      return asItIs(tensor);
    if (isHalf(type))
      return {type};
    ParameterStorage storage{type, tensor.shape, use->second.along};
    return pays(storage, tensor, use->second) ? storage : asItIs(tensor);
  }

  /// A program widens a vector anyway.
  static ParameterStorage asItIs(const StoredTensor &tensor) {
    return {tensor.shape.size() < 2 ? StoredType::Word : storedTypeOf(tensor)};
  }

private:
  bool pays(const ParameterStorage &storage, const StoredTensor &tensor,
            const WeightUse &use) const {
    return storage.row().length >= QuantizedRow::kRun && storage.rows() >= kFewestRows &&
           storage.paddedBytes() < std::ssize(tensor.bytes) &&
           (use.isContracted || tensor.elementCount() >= modelElements / kSmallTableDivisor);
  }

  const WeightUses &uses;
  int64_t modelElements = 0;
};

} // namespace

KeepRule KeepRule::parse(const std::string &text, StoredType to) {
  auto [pattern, name] = llvm::StringRef(text).split('=');
  KeepRule rule{pattern.str(), runtime::storedTypeNamed(name)};
  if (pattern.size() < text.size() &&
      !llvm::is_contained({StoredType::Word, StoredType::Bf16, StoredType::Int8}, rule.type))
    runtime::fail<UsageError>("--keep {}: expected f32, bf16 or int8 after the '='", text);
  if (rule.type && widthOf(*rule.type) < widthOf(to))
    runtime::fail<UsageError>("--keep {}: that is narrower than --to {}", text, nameOf(to));
  return rule;
}

runtime::StorageByName chooseStorage(const runtime::Safetensors &file, const WeightUses &uses,
                                     StoredType to, llvm::ArrayRef<KeepRule> rules) {
  for (const KeepRule &rule : rules)
    if (llvm::none_of(llvm::make_first_range(file.tensors()),
                      std::bind_front(matchesPattern, rule.pattern)))
      runtime::fail<UsageError>(
          "--keep: no parameter matches '{}'; a program's 'info --json' lists them, and * stands "
          "for any text",
          rule.pattern);
  Chooser chooser(file, uses);
  runtime::StorageByName storage;
  for (const auto &[name, tensor] : file.tensors()) {
    ParameterStorage one = chooser.choose(tensor, to);
    for (const KeepRule &rule : rules)
      if (matchesPattern(rule.pattern, name)) {
        one = rule.type ? chooser.choose(tensor, *rule.type) : Chooser::asItIs(tensor);
        if (rule.type && one.type != *rule.type && rule.pattern == name)
          runtime::notice("--keep: '{}' is not stored as {}, since it is small or feeds no matmul",
                          name, nameOf(*rule.type));
      }
    if (one.type != StoredType::Word)
      storage[name] = std::move(one);
  }
  return storage;
}

} // namespace weft::tools
