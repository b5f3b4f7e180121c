// RUN: weft-opt %s --split-input-file --weft-use-library | FileCheck %s
// RUN: weft-opt %s --split-input-file --weft-use-library=bf16 | FileCheck %s --check-prefix=BF16

!x = !weft.tensor<f32, [batch, seq, width=256]>
!table = !weft.tensor<f32, [vocab=50257, width=256]>
!logits = !weft.tensor<f32, [batch, seq, vocab=50257]>

// The logits and their gradient are written padded and read padded, with no copy between.
// CHECK-LABEL: func.func @an_odd_vocabulary
// CHECK-NEXT:  %[[LOGITS:.*]] = weft.contract %arg0, %arg1 {{.*}} -> !weft.tensor<f32, [batch, seq, vocab=50257], pad 1>
// CHECK-NEXT:  %[[SLOPE:.*]] = weft.map(%[[LOGITS]]) {{.*}} -> !weft.tensor<f32, [batch, seq, vocab=50257], pad 1>
// CHECK-NOT:   weft.map
// CHECK:       weft.contract %[[SLOPE]], %arg1 {{.*}} -> !weft.tensor<f32, [batch, seq, width=256]>
// CHECK-NEXT:  weft.contract %[[SLOPE]], %arg0 {{.*}} -> !weft.tensor<f32, [vocab=50257, width=256]>
// CHECK-NEXT:  return

// BF16-LABEL: func.func @an_odd_vocabulary
// BF16:       weft.contract {{.*}} -> !weft.tensor<f32, [batch, seq, vocab=50257], pad 1>
// BF16:       %[[SLOPE:[0-9]+]] = weft.map({{.*}} -> !weft.tensor<f32, [batch, seq, vocab=50257], bf16, pad 1>
// BF16-COUNT-2: weft.contract %[[SLOPE]],
func.func @an_odd_vocabulary(%x: !x, %table: !table) -> (!x, !table) {
  %logits = weft.contract %x, %table : (!x, !table) -> !logits
  %slope = weft.map(%logits) : (!logits) -> !logits {
  ^bb0(%logit: f32):
    %chance = math.exp %logit : f32
    weft.yield %chance : f32
  }
  %dx = weft.contract %slope, %table : (!logits, !table) -> !x
  %dtable = weft.contract %slope, %x : (!logits, !x) -> !table
  return %dx, %dtable : !x, !table
}

// -----

!x = !weft.tensor<f32, [batch, seq, width=256]>
!w = !weft.tensor<f32, [width=256, tag=?]>
!y = !weft.tensor<f32, [batch, seq, tag=?]>
!z = !weft.tensor<f32, [batch, seq, other=?]>

// CHECK-LABEL: func.func @a_learned_size_enters_and_leaves_plain
// CHECK-NEXT:  %[[W:.*]] = weft.map(%arg1) {{.*}} -> !weft.tensor<f32, [width=256, tag=?], pad 1>
// CHECK:       %[[Y:.*]] = weft.contract %arg0, %[[W]] {{.*}} -> !weft.tensor<f32, [batch, seq, tag=?], pad 1>
// CHECK-NEXT:  %[[Z:.*]] = weft.rename %[[Y]] {{.*}} -> !weft.tensor<f32, [batch, seq, other=?], pad 1>
// CHECK-NEXT:  %[[PLAIN:.*]] = weft.map(%[[Z]]) {{.*}} -> !weft.tensor<f32, [batch, seq, other=?]>
// CHECK:       return %[[PLAIN]]
func.func @a_learned_size_enters_and_leaves_plain(%x: !x, %w: !w) -> !z {
  %y = weft.contract %x, %w : (!x, !w) -> !y
  %z = weft.rename %y : (!y) -> !z
  return %z : !z
}

// -----

!x = !weft.tensor<f32, [batch, seq, head=52, depth=5]>
!w = !weft.tensor<f32, [head=52, depth=5, width=256]>
!y = !weft.tensor<f32, [batch, seq, width=256]>

// A row of 260 elements is aligned in f32 alone.
// CHECK-LABEL: func.func @rows_of_two_dimensions
// CHECK-NEXT:  weft.contract %arg0, %arg1 {weft.library}
// CHECK-NEXT:  return

// BF16-LABEL: func.func @rows_of_two_dimensions
// BF16:       weft.contract {{.*}} (!weft.tensor<f32, [batch, seq, head=52, depth=5], bf16, pad 2>, !weft.tensor<f32, [head=52, depth=5, width=256], bf16>)
func.func @rows_of_two_dimensions(%x: !x, %w: !w) -> !y {
  %y = weft.contract %x, %w : (!x, !w) -> !y
  return %y : !y
}

// -----

!x = !weft.tensor<f32, [batch, seq, width=256]>
!w = !weft.tensor<f32, [width=256, head=256, depth=257]>
!y = !weft.tensor<f32, [batch, seq, head=256, depth=257]>
!v = !weft.tensor<f32, [depth=257, width=256]>
!z = !weft.tensor<f32, [batch, seq, head=256, width=256]>

// The first call needs its result unpadded, so the second takes a copy.
// CHECK-LABEL: func.func @two_calls_see_other_rows
// CHECK:       %[[Y:.*]] = weft.contract {{.*}} -> !weft.tensor<f32, [batch, seq, head=256, depth=257]>
// CHECK-NEXT:  %[[COPY:.*]] = weft.map(%[[Y]]) {{.*}} -> !weft.tensor<f32, [batch, seq, head=256, depth=257], pad 1>
// CHECK:       weft.contract %[[COPY]], %arg2
func.func @two_calls_see_other_rows(%x: !x, %w: !w, %v: !v) -> !z {
  %y = weft.contract %x, %w : (!x, !w) -> !y
  %z = weft.contract %y, %v : (!y, !v) -> !z
  return %z : !z
}
