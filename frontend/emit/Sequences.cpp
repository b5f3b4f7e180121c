#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"
#include "frontend/emit/Shapes.h"

namespace weft::frontend {
namespace {

mlir::Value readOverKeys(const Call &call, const Operand &operand, DimAttr key) {
  Term term = call.emitter.read(operand);
  call.context.expectHas(operand, term.dims(), key, operand.range);
  return call.emitter.materialize(term, Element::Real);
}

bool hidesSomething(const Operand &where) {
  return where.isGiven() && !(where.as<bool>() && *where.as<bool>());
}

/// The factors that dropout applies to attention weights over `dims`, or null if it drops nothing.
mlir::Value dropoutFactors(const Call &call, const Operand &dropout, llvm::ArrayRef<DimAttr> dims) {
  Emitter &emitter = call.emitter;
  double rate = dropout.isGiven() ? call.context.expectNumber(dropout) : 0;
  if (rate < 0 || rate >= 1)
    call.context.mismatch(dropout, "a dropout rate of at least 0 and below 1");
  if (rate == 0 || emitter.purpose != Purpose::Train)
    return nullptr;
  Range here = call.context.here;
  Operand kept{apply(emitter, ">=", {{Tensor{emitter.uniform(dims)}, here}, {rate, here}}), here};
  return select(emitter, emitter.read(kept), emitter.read({1 / (1 - rate), here}),
                emitter.read({0.0, here}))
      .value;
}

TensorType attendedType(Emitter &emitter, llvm::ArrayRef<DimAttr> weights, mlir::Value values,
                        DimAttr key) {
  return emitter.tensorType(Element::Real,
                            defaultLayout(subtract(unite(weights, dimsOf(values)), key)));
}

/// A mask over a dimension that the scores lack is nearly always a slip.
void expectMaskFits(const Call &call, const Operand &scores, mlir::Value scoresValue,
                    llvm::ArrayRef<DimAttr> mask) {
  for (DimAttr dim : mask)
    call.context.expectHas(scores, dimsOf(scoresValue), dim, scores.range);
}

Value attention(const Call &call) {
  enum : uint8_t { Scores, Values, Over, Where, Dropout };
  Emitter &emitter = call.emitter;
  DimAttr key = call.context.expectDim(call[Over]);
  mlir::Value scores = readOverKeys(call, call[Scores], key);
  mlir::Value values = readOverKeys(call, call[Values], key);
  mlir::Value visible;
  if (hidesSomething(call[Where])) {
    visible = emitter.materialize(readCondition(emitter, call[Where]), Element::Bool);
    expectMaskFits(call, call[Scores], scores, dimsOf(visible));
  }
  mlir::Value keep = dropoutFactors(call, call[Dropout], dimsOf(scores));
  return Tensor{emitter.create<AttentionOp>(attendedType(emitter, dimsOf(scores), values, key),
                                            scores, values, key, visible, keep)};
}

Value permutationMask(const Call &call) {
  Context &context = call.context;
  DimAttr key = context.expectDim(call[1]);
  Term ranks = call.emitter.read(call[0]);
  if (ranks.element == Element::Real || ranks.dims().size() != 1)
    context.mismatch(call[0], "integer ranks over one dimension");
  DimAttr seq = ranks.dims().front();
  const Dims &parts = context.dims[key].parts;
  if (key == seq || (key.getBaseName() != seq.getBaseName() &&
                     (parts.empty() || parts.back().getBaseName() != seq.getBaseName())))
    context.mismatch(
        call[1],
        llvm::formatv("keys that end with the tokens, such as {0}' or past ++ {0}", spell(seq)));
  TensorType type = call.emitter.tensorType(Element::Bool, defaultLayout({seq, key}));
  auto mask = call.emitter.create<PermutationMaskOp>(
      type, type, call.emitter.materialize(ranks, Element::Int), seq, key);
  return makeList({Tensor{mask.getContent()}, Tensor{mask.getQuery()}}, {"content", "query"});
}

/// The masks of both streams, and the dimension of their queries.
std::pair<std::array<Operand, 2>, DimAttr> readMasks(const Call &call, const Operand &mask,
                                                     DimAttr key) {
  constexpr llvm::StringLiteral kExpected = "the pair of masks that permutation_mask gives";
  const List &pair = *call.context.expect<ListPtr>(mask, kExpected);
  if (pair.items.size() != 2)
    call.context.mismatch(mask, kExpected);
  std::array<Operand, 2> masks{{{pair.items[0], mask.range}, {pair.items[1], mask.range}}};
  Term content = readCondition(call.emitter, masks[0]);
  call.context.expectHas(mask, content.dims(), key, mask.range);
  if (content.dims().size() != 2 || content.dims() != readCondition(call.emitter, masks[1]).dims())
    call.context.mismatch(mask, kExpected);
  return {masks, subtract(content.dims(), key).front()};
}

Value twoStream(const Call &call) {
  enum : uint8_t { Content, Query, At, Score, Values, Over, Mask, Where, Dropout };
  Emitter &emitter = call.emitter;
  Context &context = call.context;
  DimAttr key = context.expectDim(call[Over]);
  mlir::Value values = readOverKeys(call, call[Values], key);
  auto [masks, seq] = readMasks(call, call[Mask], key);
  Term at = emitter.read(call[At]);
  if (expectPositions(context, at, seq, "clamp it") != Proof::Always)
    context.fail(Fault::IndexRange, at.range,
                 "this is out of range when " + spell(seq) + " is empty");

  std::array<mlir::Value, 2> scores, visible, keep;
  std::array<TensorType, 2> types;
  for (size_t stream : {Content, Query}) {
    Operand position = stream == Content ? Operand{seq, call[Mask].range} : call[At];
    Operand score{call.invoke(call[Score], {call[stream], position}), call[Score].range};
    scores[stream] = readOverKeys(call, score, key);
    if (hidesSomething(call[Where]))
      masks[stream].value = apply(emitter, "and", {masks[stream], call[Where]});
    visible[stream] = emitter.read(masks[stream]).tensor;
    Dims seen(dimsOf(visible[stream]));
    expectMaskFits(call, score, scores[stream],
                   stream == Content ? seen : unite(subtract(seen, seq), at.dims()));
    keep[stream] = dropoutFactors(call, call[Dropout], dimsOf(scores[stream]));
    types[stream] = attendedType(emitter, dimsOf(scores[stream]), values, key);
  }
  auto op = emitter.create<TwoStreamOp>(
      types[Content], types[Query], scores[Content], scores[Query], values, visible[Content],
      visible[Query], fromStart(emitter, call[At], seq), seq, key, keep[Content], keep[Query]);
  return makeList({Tensor{op.getContent()}, Tensor{op.getQuery()}}, {"content", "query"});
}

Value remember(const Call &call) {
  Emitter &emitter = call.emitter;
  Context &context = call.context;
  const Global &memory = *context.expect<Global *>(call[0], "a memory");
  if (memory.role != Role::Memory)
    context.mismatch(call[0], "a memory");
  Term rows = emitter.read(call[1]);
  llvm::ArrayRef<DimAttr> rowDims = llvm::ArrayRef(memory.dims).drop_front();
  Dims along = subtract(rows.dims(), rowDims);
  if (along.empty() && weft::includes(rows.dims(), rowDims))
    along.push_back(context.dims.declare({"row", memory.range}, {.size = 1}));
  if (along.size() != 1 || !weft::includes(rows.dims(), rowDims))
    context.fail(Fault::Memory, rows.range,
                 llvm::formatv(
                     "the rows of this memory run over {0}, so this needs those dimensions and one "
                     "more, but it has {1}",
                     spell(rowDims), spell(rows.dims())),
                 {{memory.range, "the memory is declared here"}});

  auto unlessZero = [&](int64_t count) {
    return count ? emitter.builder.getI64IntegerAttr(count) : nullptr;
  };
  int64_t reuse = call[2].isGiven() ? context.expectCount(call[2], 0) : 0;
  emitter.noteRemembered(memory, along[0], reuse);
  emitter.create<RememberOp>(
      memory.name, emitter.materialize(rows, Element::Real, unite(along, rowDims)), along[0],
      unlessZero(reuse), unlessZero(context.dims[memory.dims[0]].limit));
  return Nothing();
}

} // namespace

std::vector<Builtin> sequenceBuiltins() {
  return {
      {"attention", {"scores", "values", "over", "where?", "dropout?"}, attention},
      {"permutation_mask", {"ranks", "keys"}, permutationMask},
      {"two_stream",
       {"content", "query", "at", "score", "values", "over", "mask", "where?", "dropout?"},
       twoStream},
      {"remember", {"memory", "rows", "reuse?"}, remember},
  };
}

} // namespace weft::frontend
