// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-expand-late sizes=seq:3:9:2,key:5:1:0" \
// RUN:   | FileCheck %s --implicit-check-not=weft.softmax
// RUN: weft-opt %s --weft-expand-late --weft-evaluate="function=extremes sizes=seq:1:1:1" -o /dev/null \
// RUN:   | FileCheck %s --check-prefix=VALUES

!scores = !weft.tensor<f32, [seq, key]>
!mask = !weft.tensor<i1, [seq, key]>
!fixed = !weft.tensor<f32, [column=2]>
!fixedMask = !weft.tensor<i1, [column=2]>

weft.dim seq
weft.dim key

// CHECK-LABEL: func.func @the_mask_is_read_once
// CHECK-SAME:    (%[[X:[a-z0-9]+]]: {{[^%]*}}%[[VISIBLE:[a-z0-9]+]]:
// CHECK-NEXT:    %[[MASKED:.+]] = weft.map(%[[VISIBLE]], %[[X]])
// CHECK:         %[[PEAK:.+]] = weft.reduce max %[[MASKED]]
// CHECK:         %[[WEIGHTS:.+]] = weft.map(%[[MASKED]], %[[PEAK]])
// CHECK:         %[[TOTAL:.+]] = weft.reduce sum %[[WEIGHTS]]
// CHECK:         %[[SCALE:.+]] = weft.map(%[[TOTAL]]) {{.*}} -> !weft.tensor<f32, [seq]>
// CHECK:         weft.map(%[[WEIGHTS]], %[[SCALE]])
func.func @the_mask_is_read_once(%x: !scores, %visible: !mask) -> !scores {
  %p = weft.softmax %x over key where %visible : (!scores, !mask) -> !scores
  return %p : !scores
}

// CHECK-LABEL: func.func @no_mask
// CHECK-NEXT:    weft.reduce max {{.*}} -> !weft.tensor<f32, [key]>
func.func @no_mask(%x: !scores) -> !scores {
  %p = weft.softmax %x over seq : (!scores) -> !scores
  return %p : !scores
}

// CHECK-LABEL: func.func @a_mask_wider_than_the_scores
func.func @a_mask_wider_than_the_scores(%x: !weft.tensor<f32, [key]>, %visible: !mask) -> !scores {
  %p = weft.softmax %x over key where %visible : (!weft.tensor<f32, [key]>, !mask) -> !scores
  return %p : !scores
}

// VALUES: = [0.5, 0.5] [0, 1] [0, 0]
func.func @extremes(
    %x: !fixed {weft.values = [1.0e20, 1.0e20, 1.0e20, -1.0e20, 1.0, 2.0]},
    %visible: !fixedMask {weft.values = [1, 1, 0, 1, 0, 0]}) -> !fixed {
  %p = weft.softmax %x over column=2 where %visible : (!fixed, !fixedMask) -> !fixed
  return %p : !fixed
}

// CHECK-LABEL: func.func @an_average_is_scaled_after_its_sum
// CHECK:         %[[SUM:.+]] = weft.contract
// CHECK-NEXT:    weft.map(%[[SUM]], %{{.+}}) {{.*}} -> !weft.tensor<f32, [seq]>
func.func @an_average_is_scaled_after_its_sum(%x: !scores, %keep: !scores, %values: !weft.tensor<f32, [key]>)
    -> !weft.tensor<f32, [seq]> {
  %p = weft.softmax %x over key : (!scores) -> !scores
  %kept = weft.map(%p, %keep) : (!scores, !scores) -> !scores {
  ^bb0(%a: f32, %b: f32):
    %product = arith.mulf %a, %b : f32
    weft.yield %product : f32
  }
  %y = weft.contract %kept, %values : (!scores, !weft.tensor<f32, [key]>) -> !weft.tensor<f32, [seq]>
  return %y : !weft.tensor<f32, [seq]>
}
