// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-slice-before-contract sizes=seq:3:1:0,past:0:4:2" \
// RUN:   | FileCheck %s

!seq = !weft.tensor<i32, [seq]>
!keys = !weft.tensor<f32, [key, depth=3]>
!weight = !weft.tensor<f32, [width=5, depth=3]>
!context = !weft.tensor<f32, [key, width=5]>
!rows = !weft.tensor<f32, [seq, width=5]>

weft.dim seq
weft.dim past
weft.dim key is affine_map<(past, seq) -> (past + seq)> [past, seq]

// CHECK-LABEL: func.func @through_a_sum_of_products
// CHECK-NOT:     [key, width=5]
// CHECK:         %[[K:.+]] = weft.gather {{.*}} -> !weft.tensor<f32, [seq, depth=3]>
// CHECK-NEXT:    weft.contract %[[K]]
// CHECK-NEXT:    %[[V:.+]] = weft.gather {{.*}} -> !weft.tensor<f32, [seq, depth=3]>
// CHECK-NEXT:    weft.contract %{{.+}}, %[[V]]
func.func @through_a_sum_of_products(%dk: !keys, %dv: !keys, %wk: !weight, %wv: !weight) -> !rows {
  %a = weft.contract %dk, %wk : (!keys, !weight) -> !context
  %b = weft.contract %wv, %dv : (!weight, !keys) -> !context
  %sum = weft.map(%a, %b) : (!context, !context) -> !context {
  ^bb0(%x: f32, %y: f32):
    %z = arith.addf %x, %y : f32
    weft.yield %z : f32
  }
  %i = weft.iota : !seq
  %at = weft.map(%i) : (!seq) -> !seq {
  ^bb0(%p: i32):
    %two = arith.constant 2 : i32
    %q = arith.addi %p, %two : i32
    weft.yield %q : i32
  }
  %slice = weft.gather %sum[key] at %at or_zero : (!context, !seq) -> !rows
  return %slice : !rows
}

// CHECK-LABEL: func.func @a_product_needed_whole_stays
// CHECK:         %[[WHOLE:.+]] = weft.contract
// CHECK:         weft.gather %[[WHOLE]]
func.func @a_product_needed_whole_stays(%dk: !keys, %wk: !weight) -> (!rows, !context) {
  %whole = weft.contract %dk, %wk : (!keys, !weight) -> !context
  %i = weft.iota : !seq
  %slice = weft.gather %whole[key] at %i : (!context, !seq) -> !rows
  return %slice, %whole : !rows, !context
}

// CHECK-LABEL: func.func @padding_stays_after_the_product
// CHECK:         %[[SHORT:.+]] = weft.contract
// CHECK:         weft.gather %[[SHORT]]
func.func @padding_stays_after_the_product(%h: !rows, %w: !weight) -> !keys {
  %short = weft.contract %h, %w : (!rows, !weight) -> !weft.tensor<f32, [seq, depth=3]>
  %j = weft.iota : !weft.tensor<i32, [key]>
  %padded = weft.gather %short[seq] at %j or_zero
      : (!weft.tensor<f32, [seq, depth=3]>, !weft.tensor<i32, [key]>) -> !keys
  return %padded : !keys
}
