// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @whole(%chosen: !weft.tensor<i1, [seq]>) {
  // expected-error @+1 {{expected a condition and places over the same one dimension, found [seq] and [key]}}
  %0:2 = weft.subset %chosen : (!weft.tensor<i1, [seq]>) -> (!weft.tensor<i32, [rare]>, !weft.tensor<i32, [key]>)
  return
}

// -----

func.func @fixed(%chosen: !weft.tensor<i1, [seq]>) {
  // expected-error @+1 {{expected members over one per-example dimension, found [rare=2]}}
  %0:2 = weft.subset %chosen : (!weft.tensor<i1, [seq]>) -> (!weft.tensor<i32, [rare=2]>, !weft.tensor<i32, [seq]>)
  return
}

// -----

func.func @batched(%chosen: !weft.tensor<i1, [batch, seq]>) {
  // expected-error @+1 {{expected 'batch' in both results, or in neither and no operand}}
  %0:2 = weft.subset %chosen : (!weft.tensor<i1, [batch, seq]>) -> (!weft.tensor<i32, [rare]>, !weft.tensor<i32, [seq]>)
  return
}

// -----

func.func @given(%chosen: !weft.tensor<i1, [seq]>) {
  // expected-error @+1 {{gives 'seq' a size, which it already has}}
  %0:2 = weft.subset %chosen : (!weft.tensor<i1, [seq]>) -> (!weft.tensor<i32, [seq]>, !weft.tensor<i32, [seq]>)
  return
}

// -----

weft.dim seq
weft.dim rare
weft.dim longer is affine_map<(n) -> (n + 1)> [rare]
func.func @cycle() {
  %chosen = weft.constant true -> !weft.tensor<i1, [longer]>
  // expected-error @+1 {{has a condition that depends on the size of 'rare'}}
  %0:2 = weft.subset %chosen : (!weft.tensor<i1, [longer]>) -> (!weft.tensor<i32, [rare]>, !weft.tensor<i32, [longer]>)
  return
}

// -----

// expected-error @+1 {{expected 'weft.until' on one truth value}}
func.func private @until() -> (!weft.tensor<i1, [seq]> {weft.until})

// -----

// expected-error @+1 {{expected 'weft.again' to number an argument of the caller's that result 0 fits}}
func.func private @again(!weft.tensor<f32, [width=2]>) -> (!weft.tensor<f32, [inner=3]> {weft.again = 0})
