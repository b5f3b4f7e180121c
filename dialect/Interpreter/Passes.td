#ifndef WEFT_INTERPRETER_PASSES_TD
#define WEFT_INTERPRETER_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar scenarioOptions = [
  Option<"function", "function", "std::string", "", "The one function to run, instead of all">,
  ListOption<"sizes", "sizes", "std::string",
             "Each a dimension with its size in every example, such as seq:3:0:2">,
  Option<"seed", "seed", "unsigned", "0", "Chooses the inputs and globals that are not given">];

defvar checkOptions = !listconcat(scenarioOptions, [
  Option<"pipeline", "pipeline", "std::string", "", "The passes to run on the module">,
  Option<"tolerance", "tolerance", "double", "1e-6",
         "The largest error, relative to a tensor's largest element">]);

def Evaluate : Pass<"weft-evaluate", "mlir::ModuleOp"> {
  let summary = "Runs functions on the reference interpreter and prints their results and stores";
  let description = [{
    Accepts IR of any stage before lowering, and changes nothing. An argument or a global takes the
    elements of its `weft.values` attribute, examples end to end, or else seeded random ones. A
    function that is not batched runs once for each example.
  }];
  let options = scenarioOptions;
}

def CheckPreserved : Pass<"weft-check-preserved", "mlir::ModuleOp"> {
  let summary = "Runs a pipeline, and fails if that changes a function's results or stores";
  let description = [{
    The pipeline may batch a function and add stores to it. The module is left transformed.
  }];
  let options = checkOptions;
}

def CheckGradients : Pass<"weft-check-gradients", "mlir::ModuleOp"> {
  let summary = "Runs a pipeline, and fails if stored gradients differ from finite differences";
  let description = [{
    For each function with `weft.differentiate`, takes central differences of the mean of that
    result in the function as it was, with `weft.stop_gradient` held still. The transformed function
    must store them in every global of role `gradient`. The module is left transformed.
  }];
  let options = !listconcat(checkOptions, [
    Option<"samples", "samples", "unsigned", "64", "The most elements to check in one parameter">]);
}

#endif
