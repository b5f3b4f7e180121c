// RUN: weft-opt %s --weft-check-preserved="pipeline=canonicalize,cse" --split-input-file \
// RUN:   --verify-diagnostics | FileCheck %s

!rows = !weft.tensor<f32, [seq]>

// CHECK-LABEL: func.func @leaves_the_module_transformed
// CHECK: %[[SQUARES:.*]] = weft.contract
// CHECK-NEXT: return %[[SQUARES]], %[[SQUARES]]
func.func @leaves_the_module_transformed(%x: !rows) -> (!rows, !rows) {
  %first = weft.contract %x, %x : (!rows, !rows) -> !rows
  %second = weft.contract %x, %x : (!rows, !rows) -> !rows
  return %first, %second : !rows, !rows
}

// -----

// Folding in f32 loses the 1 that float64 keeps, so the pipeline does change this store.
weft.global parameter @w : !weft.tensor<f32, []>

// expected-error @+1 {{element 0 of @w in example 0 was 1.000000e+00, and is now 0.000000e+00}}
func.func @changed() {
  %one = weft.map() : () -> !weft.tensor<f32, []> {
    %small = arith.constant 1.0 : f32
    %large = arith.constant 1.0e9 : f32
    %sum = arith.addf %large, %small : f32
    %difference = arith.subf %sum, %large : f32
    weft.yield %difference : f32
  }
  weft.store @w, %one : !weft.tensor<f32, []>
  return
}

// -----

// expected-error @+1 {{element 0 of #0 in example 0 was nan, and is now nan}}
func.func @nan_proves_nothing() -> !weft.tensor<f32, []> {
  %nan = weft.constant 0x7FC00000 : f32 -> !weft.tensor<f32, []>
  return %nan : !weft.tensor<f32, []>
}
