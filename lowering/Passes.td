#ifndef WEFT_LOWERING_PASSES_TD
#define WEFT_LOWERING_PASSES_TD

include "mlir/Pass/PassBase.td"

def SchedulePass : Pass<"weft-schedule", "mlir::func::FuncOp"> {
  let summary = "Gives every kernel its default schedule";
  let description = [{
    Accepts fused IR, and adds the attributes that `lowering/Schedule/Schedule.h` describes. They
    come from templates for products, attention, strips of logits and everything else, sized by the
    target's registers and cache.
  }];
  let options = [
    Option<"lanes", "lanes", "int64_t", "8", "Elements in a vector">,
    Option<"registers", "registers", "int64_t", "16", "Vector registers">,
    Option<"cacheBytes", "cache-bytes", "int64_t", "524288", "The cache that one core owns">];
}

def ScheduleWholePass : Pass<"weft-schedule-whole", "mlir::func::FuncOp"> {
  let summary = "Makes every kernel a single tile, for an autoscheduler to cut up";
  let description = [{
    Accepts fused IR that was not packed. It takes the place of `weft-schedule`.
  }];
}

#endif
