// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-order-contractions sizes=seq:3:0" | FileCheck %s

!x = !weft.tensor<f32, [seq, in=30]>
!down = !weft.tensor<f32, [in=30, rank=2]>
!up = !weft.tensor<f32, [rank=2, out=31]>
!full = !weft.tensor<f32, [in=30, out=31]>
!y = !weft.tensor<f32, [seq, out=31]>
!in = !weft.tensor<f32, [in=30]>
!seq = !weft.tensor<f32, [seq]>

weft.dim seq

// CHECK-LABEL: func.func @the_narrow_product_comes_first
// CHECK-SAME:    (%[[UP:[a-z0-9]+]]: {{[^%]*}}%[[DOWN:[a-z0-9]+]]: {{[^%]*}}%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    %[[LOW:.+]] = weft.contract %[[DOWN]], %[[X]] : {{.*}} -> !weft.tensor<f32, [seq, rank=2]>
// CHECK-NEXT:    weft.contract %[[UP]], %[[LOW]] :
func.func @the_narrow_product_comes_first(%up: !up, %down: !down, %x: !x) -> !y {
  %y = weft.contract %up, %down, %x : (!up, !down, !x) -> !y
  return %y : !y
}

// CHECK-LABEL: func.func @a_wasteful_grouping_is_changed
// CHECK-NEXT:    weft.contract {{.*}} -> !weft.tensor<f32, [seq, rank=2]>
// CHECK-NEXT:    weft.contract
// CHECK-NEXT:    return
func.func @a_wasteful_grouping_is_changed(%x: !x, %down: !down, %up: !up) -> !y {
  %full = weft.contract %down, %up : (!down, !up) -> !full
  %y = weft.contract %x, %full : (!x, !full) -> !y
  return %y : !y
}

// CHECK-LABEL: func.func @a_shared_product_stays
// CHECK-NEXT:    %[[FULL:.+]] = weft.contract
// CHECK-NEXT:    weft.contract %{{.+}}, %[[FULL]] :
func.func @a_shared_product_stays(%x: !x, %down: !down, %up: !up) -> (!y, !full) {
  %full = weft.contract %down, %up : (!down, !up) -> !full
  %y = weft.contract %x, %full : (!x, !full) -> !y
  return %y, %full : !y, !full
}

// The inner contraction's `seq` is summed, and is not the outer contraction's.
// CHECK-LABEL: func.func @a_name_used_twice_is_not_one_axis
// CHECK-NEXT:    %[[GRAM:.+]] = weft.contract {{.*}} -> !weft.tensor<f32, [in=30, out=31]>
// CHECK-NEXT:    weft.contract %{{.+}}, %[[GRAM]] :
func.func @a_name_used_twice_is_not_one_axis(%x: !x, %y: !y) -> !y {
  %gram = weft.contract %x, %y : (!x, !y) -> !full
  %z = weft.contract %x, %gram : (!x, !full) -> !y
  return %z : !y
}

// CHECK-LABEL: func.func @sums_of_one_factor_come_first
// CHECK-NEXT:    %[[SUM:.+]] = weft.reduce sum {{.*}} -> !weft.tensor<f32, [in=30]>
// CHECK-NEXT:    weft.contract %{{.+}}, %[[SUM]] :
func.func @sums_of_one_factor_come_first(%x: !x, %w: !full) -> !seq {
  %y = weft.contract %x, %w : (!x, !full) -> !seq
  return %y : !seq
}

// CHECK-LABEL: func.func @no_sum_is_a_map
// CHECK-NEXT:    weft.map
// CHECK:           arith.mulf
func.func @no_sum_is_a_map(%a: !seq, %b: !in) -> !x {
  %outer = weft.contract %a, %b : (!seq, !in) -> !x
  return %outer : !x
}

// CHECK-LABEL: func.func @too_many_for_the_exact_search
// CHECK-NOT:     weft.contract %{{[a-z0-9]+}}, %{{[a-z0-9]+}}, %
// CHECK-NOT:     -> !weft.tensor<f32, [in=30, out=31]>
// CHECK:         return
func.func @too_many_for_the_exact_search(%x: !x, %down: !down, %up: !up, %a: !in, %b: !seq) -> !y {
  %y = weft.contract %a, %b, %up, %a, %b, %x, %a, %b, %down, %a, %b
      : (!in, !seq, !up, !in, !seq, !x, !in, !seq, !down, !in, !seq) -> !y
  return %y : !y
}
