// Built-ins that see the other examples of a batch.

#include "frontend/emit/Builtin.h"

namespace weft::frontend {

namespace {

DimAttr examplesIn(const Call &call) {
  if (!call.emitter.seesExamples())
    call.fail(Fault::Misplaced,
              "'" + call.name + "' is known only in an entry or a task, outside its optimiser");
  return call.context.dims.declareExamples(call.context.here);
}

Value examples(const Call &call) { return examplesIn(call); }

Value example(const Call &call) {
  Bounds bounds = call.context.dims[examplesIn(call)].positions();
  return Tensor{call.emitter.create<ExampleOp>(call.emitter.tensorType(Element::Int, {})), bounds};
}

Value across(const Call &call) {
  DimAttr all = examplesIn(call);
  call.emitter.expectOutsideLoops("'across'");
  Term own = call.emitter.read(call[0]);
  for (DimAttr dim : own.dims()) {
    if (dim.isPerExample())
      call.context.fail(Fault::BadDimension, call[0].range,
                        "examples differ in the size of " + spell(dim) +
                            ", so they cannot stand side by side; sum or pool over it first");
    if (dim == all)
      call.context.fail(Fault::RepeatedDimension, call[0].range,
                        "the result would run over examples twice; rename this one first, as with "
                        "[examples: examples']");
  }
  return Tensor{
      call.emitter.create<AcrossOp>(call.emitter.tensorType(own.element, unite(all, own.dims())),
                                    call.emitter.materialize(own, own.element)),
      own.bounds};
}

} // namespace

std::vector<Builtin> batchBuiltins() {
  return {{"examples", {}, examples}, {"example", {}, example}, {"across", {"x"}, across}};
}

} // namespace weft::frontend
