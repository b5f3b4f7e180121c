// MLIR's own passes work on the dialect.
// RUN: weft-opt %s --weft-check-preserved="pipeline=canonicalize,cse sizes=seq:3:0:5" | FileCheck %s

!int = !weft.tensor<i32, []>
!column = !weft.tensor<f32, [seq]>
!rows = !weft.tensor<f32, [seq, width=3]>
!copy = !weft.tensor<f32, [seq$1, width=3]>
!positions = !weft.tensor<i32, [seq]>

weft.dim seq
weft.dim width=3

// CHECK-LABEL: func.func @ops_that_move_nothing
// CHECK-SAME:    (%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    return %[[X]]
func.func @ops_that_move_nothing(%x: !rows) -> !rows {
  %positions = weft.iota : !positions
  %read = weft.gather %x[seq] at %positions : (!rows, !positions) -> !rows
  %there = weft.rename %read : (!rows) -> !copy
  %back = weft.rename %there : (!copy) -> !rows
  %all = weft.reduce max %back : (!rows) -> !rows
  return %all : !rows
}

// CHECK-LABEL: func.func @constants_fold_through_maps
// CHECK-NEXT:    %[[NINE:.+]] = weft.constant 9 : i32
// CHECK-NEXT:    return %[[NINE]]
func.func @constants_fold_through_maps() -> !positions {
  %size = weft.size width=3 : !int
  %square = weft.map(%size) : (!int) -> !positions {
  ^bb0(%n: i32):
    %y = arith.muli %n, %n : i32
    weft.yield %y : i32
  }
  return %square : !positions
}

// CHECK-LABEL: func.func @kernels_lose_what_is_unused
// CHECK-SAME:    (%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    %[[SUM:.+]] = weft.kernel(%[[X]]) :
// CHECK-NOT:       weft.reduce max
// CHECK:         return %[[SUM]]
func.func @kernels_lose_what_is_unused(%x: !rows, %other: !rows) -> !column {
  %results:2 = weft.kernel(%other, %x) : (!rows, !rows) -> (!column, !column) {
  ^bb0(%a: !rows, %b: !rows):
    %unused = weft.reduce max %a : (!rows) -> !column
    %sum = weft.reduce sum %b : (!rows) -> !column
    weft.yield %unused, %sum : !column, !column
  }
  return %results#1 : !column
}
