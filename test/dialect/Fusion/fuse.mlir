// RUN: weft-opt %s --weft-check-preserved="pipeline=func.func(weft-fuse) sizes=seq:3:1:5" | FileCheck %s

!rows = !weft.tensor<f32, [batch, seq, width=9]>
!column = !weft.tensor<f32, [batch, seq]>
!places = !weft.tensor<i32, [batch, seq]>
!expanded = !weft.tensor<f32, [batch, seq, inner=20]>
!weight = !weft.tensor<f32, [width=9, inner=20]>
!bias = !weft.tensor<f32, [inner=20]>
!row = !weft.tensor<f32, [width=9]>

weft.dim seq

// CHECK-LABEL: func.func @maps_after_a_product_are_its_epilogue
// CHECK-NEXT:    %[[KERNEL:.+]] = weft.kernel
// CHECK:           %[[PRODUCT:.+]] = weft.contract
// CHECK-NEXT:      %[[BIASED:.+]] = weft.map(%[[PRODUCT]],
// CHECK:           %[[ACTIVE:.+]] = weft.map(%[[BIASED]])
// CHECK:           weft.yield %[[ACTIVE]] : !weft.tensor
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[KERNEL]] :
func.func @maps_after_a_product_are_its_epilogue(%x: !rows, %w: !weight, %bias: !bias) -> !expanded {
  %product = weft.contract %x, %w : (!rows, !weight) -> !expanded
  %biased = weft.map(%product, %bias) : (!expanded, !bias) -> !expanded {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    weft.yield %r : f32
  }
  %y = weft.map(%biased) : (!expanded) -> !expanded {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  return %y : !expanded
}

// CHECK-LABEL: func.func @a_product_reads_its_operands_from_memory
// CHECK-NEXT:    %[[FACTOR:.+]] = weft.kernel
// CHECK:           math.tanh
// CHECK:         weft.kernel(%[[FACTOR]],
// CHECK:           weft.contract
func.func @a_product_reads_its_operands_from_memory(%x: !rows, %w: !weight) -> !expanded {
  %factor = weft.map(%x) : (!rows) -> !rows {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  %y = weft.contract %factor, %w : (!rows, !weight) -> !expanded
  return %y : !expanded
}

// CHECK-LABEL: func.func @work_on_each_row_is_one_kernel
// CHECK-NEXT:    %[[KERNEL:.+]] = weft.kernel
// CHECK:           math.exp
// CHECK:           %[[TOTAL:.+]] = weft.reduce sum
// CHECK-NEXT:      weft.map(%{{.+}}, %[[TOTAL]])
// CHECK:         return %[[KERNEL]] :
func.func @work_on_each_row_is_one_kernel(%x: !rows) -> !rows {
  %raised = weft.map(%x) : (!rows) -> !rows {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    weft.yield %r : f32
  }
  %total = weft.reduce sum %raised : (!rows) -> !column
  %y = weft.map(%raised, %total) : (!rows, !column) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.divf %a, %b : f32
    weft.yield %r : f32
  }
  return %y : !rows
}

// CHECK-LABEL: func.func @a_sum_over_tiles_ends_before_it_is_read
// CHECK-SAME:    (%[[X:[^:]+]]:
// CHECK-NEXT:    %[[TOTAL:.+]] = weft.kernel(%[[X]])
// CHECK:           weft.reduce sum
// CHECK:         weft.kernel(%[[X]], %[[TOTAL]])
// CHECK:           arith.subf
func.func @a_sum_over_tiles_ends_before_it_is_read(%x: !rows) -> !rows {
  %total = weft.reduce sum %x : (!rows) -> !row
  %y = weft.map(%x, %total) : (!rows, !row) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.subf %a, %b : f32
    weft.yield %r : f32
  }
  return %y : !rows
}

// CHECK-LABEL: func.func @a_gather_reads_its_source_from_memory
// CHECK-NEXT:    %[[SOURCE:.+]] = weft.kernel
// CHECK:           math.tanh
// CHECK:         weft.kernel(%[[SOURCE]],
// CHECK:           weft.gather
func.func @a_gather_reads_its_source_from_memory(%x: !rows, %at: !places {weft.range = "seq"}) -> !rows {
  %source = weft.map(%x) : (!rows) -> !rows {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  %y = weft.gather %source [seq] at %at : (!rows, !places) -> !rows
  return %y : !rows
}
