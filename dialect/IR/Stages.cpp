#include "dialect/IR/Stages.h"

#include "dialect/IR/SourceNames.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft {

StringRef stageOf(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  return named ? named.getName().getValue() : "";
}

bool isCheckedBefore(mlir::Operation *producer, mlir::Operation *user) {
  if (!isa<MapOp, ReduceOp, ContractOp, ScatterAddOp>(producer) ||
      !isa<func::FuncOp>(producer->getParentOp()) ||
      !producer->getParentOp()->getParentOp()->hasAttr(kFindNanAttr) ||
      !typeOf(producer->getResult(0)).getElementType().isF32())
    return false;
  return producer->getLoc()->findInstanceOf<FileLineColLoc>() !=
             user->getLoc()->findInstanceOf<FileLineColLoc>() ||
         !partialFunctionIn(producer).empty();
}

StringRef partialFunctionIn(Operation *op) {
  StringRef found;
  op->walk([&](Operation *scalar) {
    found = llvm::StringSwitch<StringRef>(scalar->getName().stripDialect())
                .Cases({"exp", "log", "sqrt", "rsqrt"}, scalar->getName().stripDialect())
                .Case("divf", "/")
                .Case("powf", "**")
                .Default(found);
  });
  return found;
}

Location inStage(Location loc, const Twine &stage) {
  auto named = dyn_cast<NameLoc>(loc);
  return NameLoc::get(StringAttr::get(loc.getContext(), stage), named ? named.getChildLoc() : loc);
}

Location inDerivedStage(Location loc, const Twine &step) {
  StringRef stage = stageOf(loc);
  return inStage(loc, stage + (stage.empty() ? "" : ".") + step);
}

DerivedStage::DerivedStage(Operation *op, const Twine &step) : op(op), original(op->getLoc()) {
  op->setLoc(inDerivedStage(original, step));
}

void noteRewritten(Operation *op, StringRef stage) {
  auto function = op->getParentOfType<func::FuncOp>();
  SmallVector<StringRef> stages;
  if (auto known = function->getAttrOfType<ArrayAttr>(kRewrittenAttr))
    llvm::append_range(stages, known.getAsValueRange<StringAttr>());
  if (stage.empty() || llvm::is_contained(stages, stage))
    return;
  stages.push_back(stage);
  function->setAttr(kRewrittenAttr, Builder(op).getStrArrayAttr(stages));
}

std::string withoutNumbers(StringRef name) {
  SmallVector<StringRef> parts(llvm::split(name, '.'));
  llvm::erase_if(parts, [](StringRef part) { return llvm::all_of(part, llvm::isDigit); });
  return llvm::join(parts, ".");
}

std::string scheduleName(DimAttr dim) {
  std::string whole = withoutNumbers(dim.getBaseName());
  StringRef name = whole;
  name.consume_back(".table");
  // A mean-field factor is cut into pieces over dimensions such as `less4_seq`.
  if (auto [cut, rest] = name.split('_'); cut.consume_front("less") && !cut.empty() &&
                                          llvm::all_of(cut, llvm::isDigit) && !rest.empty())
    name = rest;
  if (StringRef copy = dim.getName().split('$').second; !llvm::all_of(copy, llvm::isDigit))
    return (name + "." + copy).str();
  return name.str() + std::string(copyOf(dim), '\'');
}

} // namespace weft
