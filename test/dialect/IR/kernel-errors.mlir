// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @arguments(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected the body to take ('!weft.tensor<f32, [seq]>'), found ('!weft.tensor<f32, []>')}}
  %y = weft.kernel(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []> {
  ^bb0(%in: !weft.tensor<f32, []>):
    weft.yield %in : !weft.tensor<f32, []>
  }
  return
}

// -----

func.func @yields(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected the body to yield ('!weft.tensor<f32, []>'), found ('!weft.tensor<f32, [seq]>')}}
  %y = weft.kernel(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @scalar_op(%x: !weft.tensor<f32, [seq]>) {
  %y = weft.kernel(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    // expected-error @+1 {{is not supported in the body of a 'weft.kernel'}}
    %one = arith.constant 1 : i32
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @no_panels(%x: !weft.tensor<f32, [width=4]>) {
  // expected-error @+1 {{expected a result with panels, found '!weft.tensor<f32, [width=4]>'}}
  %y = weft.pack %x : (!weft.tensor<f32, [width=4]>) -> !weft.tensor<f32, [width=4]>
  return
}

// -----

func.func @pack_renames(%x: !weft.tensor<f32, [width=4]>) {
  // expected-error @+1 {{expected dimension 'width=4' in the result, found [inner=4]}}
  %y = weft.pack %x
      : (!weft.tensor<f32, [width=4]>) -> !weft.tensor<f32, [inner=4], panel 16 depth 0>
  return
}

// -----

func.func @a_factor_for_each_key(%sum: !weft.tensor<f32, [seq]>, %factor: !weft.tensor<f32, [seq, key]>) {
  // expected-error @+1 {{'key'}}
  %total = weft.rescale %sum by %factor : !weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq, key]>
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected a 'strip' if, and only if, its kind is 'attention'}}
  %y = weft.kernel(%x) kind attention
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected a body of the kind 'matmul'}}
  %y = weft.kernel(%x) kind matmul
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>, %b: !weft.tensor<i32, [seq]>) {
  // expected-error @+1 {{expected 'keys' to come with a 'strip' and two bounds}}
  %y = weft.kernel(%x) keys key from %b to %b
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [seq]>, !weft.tensor<i32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>, %b: !weft.tensor<i32, [key]>) {
  // expected-error @+1 {{expected dimension 'seq' in the first keys, found [key]}}
  %y = weft.kernel(%x) strip seq keys key from %b to %b
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [key]>, !weft.tensor<i32, [key]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}
