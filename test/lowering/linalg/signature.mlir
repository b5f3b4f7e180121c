// RUN: weft-opt %s --weft-to-linalg --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=weft.

// Inputs come first, then the parameters that are loaded, then memories.
// CHECK-LABEL: func.func @load_and_store(
// CHECK-SAME:    %[[X:[a-z0-9]+]]: tensor<?xf32> {model.name = "x", model.role = "input"},
// CHECK-SAME:    tensor<i32> {model.name = "key", model.role = "example_key"},
// CHECK-SAME:    %[[BIAS:[a-z0-9]+]]: tensor<4xf32> {model.name = "bias", model.role = "parameter"},
// CHECK-SAME:    %[[CACHE:[a-z0-9]+]]: tensor<?xf32> {model.name = "cache", model.role = "memory"})
// CHECK-SAME:    -> (tensor<4xf32> {model.name = "y", model.role = "output"},
// CHECK-SAME:    tensor<?xf32> {model.name = "cache", model.role = "memory"})
// CHECK-DAG:     %[[SEQ:.+]] = tensor.dim %[[X]]
// CHECK-DAG:     %[[PAST:.+]] = tensor.dim %[[CACHE]]
// CHECK:         %[[BOTH:.+]] = arith.addi %[[SEQ]], %[[PAST]]
// CHECK:         %[[LEAST:.+]] = arith.minsi %[[BOTH]], %c96
// CHECK:         %[[NEXT:.+]] = arith.maxsi %[[LEAST]], %c0
// CHECK:         tensor.empty(%[[NEXT]])
// CHECK:         return %[[BIAS]],
weft.dim seq
weft.dim past
weft.dim width=4
weft.dim past.next is affine_map<(m, q) -> (96, m + q)> [past, seq] follows past
weft.global memory @cache : !weft.tensor<f32, [past]>
weft.global parameter @unused : !weft.tensor<f32, [width=4]>
weft.global parameter @bias : !weft.tensor<f32, [width=4]>
func.func @load_and_store(%x: !weft.tensor<f32, [seq]> {weft.name = "x"},
                          %key: !weft.tensor<i32, []> {weft.name = "key", weft.source = "example_key"})
    -> (!weft.tensor<f32, [width=4]> {weft.name = "y"}) {
  %old = weft.load @cache : !weft.tensor<f32, [past]>
  %bias = weft.load @bias : !weft.tensor<f32, [width=4]>
  %at = weft.iota : !weft.tensor<i32, [past.next]>
  %new = weft.gather %old [past] at %at or_zero
      : (!weft.tensor<f32, [past]>, !weft.tensor<i32, [past.next]>) -> !weft.tensor<f32, [past.next]>
  weft.store @cache, %new : !weft.tensor<f32, [past.next]>
  return %bias : !weft.tensor<f32, [width=4]>
}

// -----

// CHECK-LABEL: func.func @learned_size_that_no_argument_has(
// CHECK-SAME:    %[[SIZE:[a-z0-9]+]]: tensor<i32> {model.name = "class", model.role = "size"})
// CHECK:         tensor.extract %[[SIZE]][]
weft.dim class=?
func.func @learned_size_that_no_argument_has() -> !weft.tensor<i32, [class=?]> {
  %positions = weft.iota : !weft.tensor<i32, [class=?]>
  return %positions : !weft.tensor<i32, [class=?]>
}

// -----

func.func @unexpanded(%x: !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  // expected-error @+1 {{failed to legalize operation 'weft.softmax'}}
  %y = weft.softmax %x over seq : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]>
  return %y : !weft.tensor<f32, [seq]>
}

// -----

// expected-error @+1 {{only plain tensors of one example can be exported}}
func.func @batched(%x: !weft.tensor<f32, [batch, seq]>) {
  return
}

// -----

// expected-error @+1 {{only a function with a body of one block can be exported}}
func.func private @declared()
