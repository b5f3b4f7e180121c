// RUN: weft-opt %s --weft-expand-late --weft-check-preserved="pipeline=func.func(weft-fuse) sizes=seq:3:0:5" \
// RUN:   | FileCheck %s

!key = !weft.tensor<i32, [batch]>
!rows = !weft.tensor<f32, [batch, seq, width=9]>
!expanded = !weft.tensor<f32, [batch, seq, inner=20]>
!weight = !weft.tensor<f32, [width=9, inner=20]>

weft.dim seq

// Only each row's counter is stored. Both users hash it again, and no kernel yields the draws.
// CHECK-LABEL: func.func @a_dropout_mask_is_drawn_in_each_kernel
// CHECK:         %[[COUNTERS:.+]] = weft.kernel{{.*}} -> !weft.tensor<i32, [batch, seq]> {
// CHECK:         %[[DROPPED:[0-9]+]] = weft.kernel({{.*}}%[[COUNTERS]]
// CHECK:           arith.sitofp
// CHECK:         %[[EXPANDED:[0-9]+]] = weft.kernel(%[[DROPPED]],
// CHECK:         weft.kernel(%[[EXPANDED]], {{.*}}%[[COUNTERS]])
// CHECK:           weft.contract
// CHECK:           arith.sitofp
// CHECK-NOT:     weft.kernel
// CHECK:         return
func.func @a_dropout_mask_is_drawn_in_each_kernel(%key: !key, %x: !rows, %w: !weight) -> !rows {
  %mask = weft.random %key site 3 : (!key) -> !rows
  %dropped = weft.map(%x, %mask) : (!rows, !rows) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    weft.yield %r : f32
  }
  %expanded = weft.contract %dropped, %w : (!rows, !weight) -> !expanded
  %back = weft.contract %expanded, %w : (!expanded, !weight) -> !rows
  %y = weft.map(%back, %mask) : (!rows, !rows) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    weft.yield %r : f32
  }
  return %y : !rows
}

!row = !weft.tensor<f32, [width=9]>
!column = !weft.tensor<f32, [batch, seq]>

// CHECK-LABEL: func.func @a_slow_broadcast_is_computed_once
// CHECK:         math.powf
// CHECK-NOT:     math.powf
// CHECK:         return
func.func @a_slow_broadcast_is_computed_once(%bases: !column, %powers: !row, %w: !weight) -> !rows {
  %table = weft.map(%powers, %bases) : (!row, !column) -> !rows {
  ^bb0(%power: f32, %base: f32):
    %positive = math.absf %base : f32
    %r = math.powf %positive, %power : f32
    weft.yield %r : f32
  }
  %expanded = weft.contract %table, %w : (!rows, !weight) -> !expanded
  %back = weft.contract %expanded, %w : (!expanded, !weight) -> !rows
  %y = weft.map(%back, %table) : (!rows, !rows) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    weft.yield %r : f32
  }
  return %y : !rows
}

// CHECK-LABEL: func.func @a_weight_gradient_computes_a_cheap_operand_itself(
// CHECK-SAME:      %[[SHARES:[^:]+]]: {{[^%]*}}%[[ROW:[^:]+]]:
// CHECK-NEXT:    weft.kernel(%[[SHARES]], %[[ROW]],
// CHECK:           arith.mulf
// CHECK-NOT:     weft.kernel
// CHECK:           weft.contract
func.func @a_weight_gradient_computes_a_cheap_operand_itself(%shares: !column, %row: !row,
                                                             %g: !expanded) -> !weight {
  %outer = weft.map(%shares, %row) : (!column, !row) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    weft.yield %r : f32
  }
  %gradient = weft.contract %outer, %g : (!rows, !expanded) -> !weight
  return %gradient : !weight
}

// CHECK-LABEL: func.func @a_mask_over_pairs_is_never_stored(
// CHECK-NEXT:    weft.kernel
// CHECK:           arith.cmpi
// CHECK:         weft.kernel
// CHECK:           arith.cmpi
// CHECK-NOT:     weft.kernel
!pairs = !weft.tensor<f32, [batch, seq, seq$1]>
!mask = !weft.tensor<i1, [batch, seq, seq$1]>
func.func @a_mask_over_pairs_is_never_stored(%x: !pairs) -> !pairs {
  %rows = weft.iota : !weft.tensor<i32, [batch, seq]>
  %columns = weft.iota : !weft.tensor<i32, [batch, seq$1]>
  %below = weft.map(%rows, %columns)
      : (!weft.tensor<i32, [batch, seq]>, !weft.tensor<i32, [batch, seq$1]>) -> !mask {
  ^bb0(%row: i32, %column: i32):
    %r = arith.cmpi sgt, %row, %column : i32
    weft.yield %r : i1
  }
  %negated = weft.map(%x, %below) : (!pairs, !mask) -> !pairs {
  ^bb0(%a: f32, %chosen: i1):
    %minus = arith.negf %a : f32
    %r = arith.select %chosen, %minus, %a : f32
    weft.yield %r : f32
  }
  %turned = weft.rename %negated : (!pairs) -> !weft.tensor<f32, [batch, seq$1, seq]>
  %y = weft.map(%turned, %x, %below)
      : (!weft.tensor<f32, [batch, seq$1, seq]>, !pairs, !mask) -> !pairs {
  ^bb0(%a: f32, %b: f32, %chosen: i1):
    %r = arith.select %chosen, %a, %b : f32
    weft.yield %r : f32
  }
  return %y : !pairs
}
