// RUN: weft-opt %s --split-input-file --verify-diagnostics --weft-batch \
// RUN:   --weft-check-preserved="pipeline=weft-expand-late sizes=seq:3:1:5" \
// RUN:   | FileCheck %s --implicit-check-not=weft.logsumexp
// RUN: weft-opt %s --split-input-file --verify-diagnostics -o /dev/null \
// RUN:   --weft-check-gradients="pipeline=weft-prepare sizes=seq:3:1:5"

!rows = !weft.tensor<f32, [seq, width=3]>
!weights = !weft.tensor<f32, [width=3]>
!real = !weft.tensor<f32, []>

weft.dim seq
weft.global parameter @w : !weights
weft.global gradient @dw of @w : !weights

// CHECK-LABEL: func.func @over_two_dimensions
// CHECK:         weft.reduce max
// CHECK:         math.exp
// CHECK:         weft.reduce sum
// CHECK:         math.log
func.func @over_two_dimensions(%x: !rows) -> (!real {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !weights
  %scores = weft.contract %x, %w : (!rows, !weights) -> !rows
  %z = weft.logsumexp %scores : (!rows) -> !real
  return %z : !real
}

// CHECK-LABEL: func.func @a_mask_wider_than_the_input
func.func @a_mask_wider_than_the_input() -> (!weft.tensor<f32, [seq]> {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !weights
  %row = weft.iota : !weft.tensor<i32, [seq]>
  %column = weft.iota : !weft.tensor<i32, [width=3]>
  %visible = weft.map(%row, %column)
      : (!weft.tensor<i32, [seq]>, !weft.tensor<i32, [width=3]>) -> !weft.tensor<i1, [seq, width=3]> {
  ^bb0(%r: i32, %c: i32):
    %sees = arith.cmpi sle, %c, %r : i32
    weft.yield %sees : i1
  }
  %z = weft.logsumexp %w where %visible
      : (!weights, !weft.tensor<i1, [seq, width=3]>) -> !weft.tensor<f32, [seq]>
  return %z : !weft.tensor<f32, [seq]>
}

// -----

func.func @keeps_an_unknown_dimension(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected only dimensions of [seq] in the result, found 'key'}}
  %z = weft.logsumexp %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @across_examples(%x: !weft.tensor<f32, [batch, width=3]>) {
  // expected-error @+1 {{cannot reduce 'batch'}}
  %z = weft.logsumexp %x : (!weft.tensor<f32, [batch, width=3]>) -> !weft.tensor<f32, []>
  return
}
