// RUN: weft-opt %s | weft-opt | FileCheck %s

// CHECK: @scalar(!weft.tensor<i1, []>)
func.func private @scalar(!weft.tensor<i1, []>)

// CHECK: @every_kind_of_dimension(!weft.tensor<i32, [batch, seq, seq$1, width=4, tag=?, past.next]>)
func.func private @every_kind_of_dimension(!weft.tensor<i32, [batch, seq, seq$1, width=4, tag=?, past.next]>)

// CHECK: @packed(!weft.tensor<f32, [width=4, inner=40], panel 16 depth 1>)
func.func private @packed(!weft.tensor<f32, [width=4, inner=40], panel 16 depth 1>)

// CHECK: @aligned(!weft.tensor<f32, [batch, head=3, depth=5], bf16, pad 2>)
func.func private @aligned(!weft.tensor<f32, [batch, head=3, depth=5], bf16, pad 2>)
