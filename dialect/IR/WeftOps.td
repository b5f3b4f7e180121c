#ifndef WEFT_OPS_TD
#define WEFT_OPS_TD

include "dialect/IR/ScheduleAttrs.td"
include "dialect/IR/ProgramOps.td"
include "dialect/IR/CoreOps.td"
include "dialect/IR/LoopOps.td"
include "dialect/IR/SequenceOps.td"
include "dialect/IR/MeanFieldOps.td"
include "dialect/IR/KernelOps.td"

#endif
