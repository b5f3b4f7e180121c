// RUN: weft-opt %s --weft-use-library | FileCheck %s
// RUN: weft-opt %s --weft-use-library=bf16 --weft-fuse | FileCheck %s --check-prefix=BF16

!x = !weft.tensor<f32, [batch, seq, width=256]>
!w = !weft.tensor<f32, [width=256, inner=300]>
!y = !weft.tensor<f32, [batch, seq, inner=300]>

// CHECK-LABEL: func.func @a_product_and_its_weight_gradient
// CHECK-COUNT-2: weft.contract {{.*}} {weft.library}

// Both read one rounded copy, which the kernel that computes the factor writes instead of it.
// BF16-LABEL: func.func @a_product_and_its_weight_gradient
// BF16:       %[[ROUNDED:.*]] = weft.kernel(%arg0) {{.*}} -> !weft.tensor<f32, [batch, seq, width=256], bf16> {
// BF16:       math.tanh
// BF16:       weft.kernel(%[[ROUNDED]], %{{[0-9]+}})
// BF16-NEXT:  ^bb0
// BF16-NEXT:  weft.contract
// BF16-NEXT:  weft.yield
// BF16:       weft.kernel(%[[ROUNDED]], %{{[0-9]+}})
func.func @a_product_and_its_weight_gradient(%input: !x, %w: !w, %dy: !y) -> (!y, !w) {
  %x = weft.map(%input) : (!x) -> !x {
  ^bb0(%element: f32):
    %squashed = math.tanh %element : f32
    weft.yield %squashed : f32
  }
  %y = weft.contract %x, %w : (!x, !w) -> !y
  %dw = weft.contract %x, %dy : (!x, !y) -> !w
  return %y, %dw : !y, !w
}

!narrow = !weft.tensor<f32, [width=256, inner=255]>
!keys = !weft.tensor<f32, [batch, key, width=256]>
!split = !weft.tensor<f32, [head=16, width=256, depth=16]>

// CHECK-LABEL: func.func @narrow_or_within_an_example_or_no_matrix
// CHECK-NOT:   weft.library
// CHECK:       return
func.func @narrow_or_within_an_example_or_no_matrix(%x: !x, %w: !narrow, %k: !keys, %h: !split) {
  %a = weft.contract %x, %w : (!x, !narrow) -> !weft.tensor<f32, [batch, seq, inner=255]>
  %b = weft.contract %x, %k : (!x, !keys) -> !weft.tensor<f32, [batch, seq, key]>
  %c = weft.contract %x, %h : (!x, !split) -> !weft.tensor<f32, [batch, seq, head=16, depth=16]>
  return
}
