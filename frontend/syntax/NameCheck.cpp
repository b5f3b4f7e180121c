#include "frontend/syntax/NameCheck.h"

#include "frontend/syntax/NameWalk.h"

namespace weft::frontend {
namespace {

class NameChecker : public NameWalk {
public:
  NameChecker(llvm::ArrayRef<llvm::StringRef> builtins, Diagnostics &diagnostics)
      : diagnostics(diagnostics) {
    for (llvm::StringRef builtin : builtins)
      visible.try_emplace(builtin);
  }

private:
  void visitSlots(llvm::ArrayRef<Slot> slots) override {
    llvm::DenseMap<llvm::StringRef, Range> seen;
    for (const Slot &slot : slots)
      if (auto [first, isNew] = seen.try_emplace(slot.name.text, slot.name.range); !isNew)
        diagnostics.report(Fault::Redefinition, slot.name.range,
                           "'" + slot.name.text + "' is already in this list",
                           {{first->second, "it is first named here"}});
  }

  void visitUse(const Expr &name) override {
    if (!visible.contains(name.text))
      diagnostics.report(Fault::UnknownName, name.range,
                         "nothing is named '" + name.text + "'" +
                             suggest(name.text, llvm::to_vector(llvm::make_first_range(visible))));
  }

  Diagnostics &diagnostics;
};

} // namespace

void checkNames(llvm::ArrayRef<Stmt> file, llvm::ArrayRef<llvm::StringRef> builtins,
                Diagnostics &diagnostics) {
  NameChecker(builtins, diagnostics).walk(file);
}

} // namespace weft::frontend
