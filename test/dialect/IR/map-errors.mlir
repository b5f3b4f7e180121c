// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @drops_a_dimension(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected dimension 'seq' in the result, found []}}
  %y = weft.map(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    weft.yield %a : f32
  }
  return
}

// -----

func.func @drops_batch(%x: !weft.tensor<f32, [batch]>) {
  // expected-error @+1 {{expected dimension 'batch' in the result, found []}}
  %y = weft.map(%x) : (!weft.tensor<f32, [batch]>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    weft.yield %a : f32
  }
  return
}

// -----

func.func @other_size(%x: !weft.tensor<f32, [width=4]>) {
  // expected-error @+1 {{expected dimension 'width=4' in the result, found [width=5]}}
  %y = weft.map(%x) : (!weft.tensor<f32, [width=4]>) -> !weft.tensor<f32, [width=5]> {
  ^bb0(%a: f32):
    weft.yield %a : f32
  }
  return
}

// -----

func.func @arguments(%x: !weft.tensor<i32, []>) {
  // expected-error @+1 {{expected the body to take ('i32'), found ('f32')}}
  %y = weft.map(%x) : (!weft.tensor<i32, []>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    weft.yield %a : f32
  }
  return
}

// -----

func.func @yields(%x: !weft.tensor<f32, []>) {
  // expected-error @+1 {{expected the body to yield ('i32'), found ('f32')}}
  %y = weft.map(%x) : (!weft.tensor<f32, []>) -> !weft.tensor<i32, []> {
  ^bb0(%a: f32):
    weft.yield %a : f32
  }
  return
}

// -----

func.func @terminator(%x: !weft.tensor<f32, []>) {
  // expected-error @+1 {{expected the body to end with 'weft.yield', found 'llvm.unreachable'}}
  %y = weft.map(%x) : (!weft.tensor<f32, []>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    llvm.unreachable
  }
  return
}

// -----

func.func @other_op(%x: !weft.tensor<f32, []>) {
  %y = weft.map(%x) : (!weft.tensor<f32, []>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    // expected-error @+1 {{is not supported in the body of a 'weft.map'}}
    %r = math.tan %a : f32
    weft.yield %a : f32
  }
  return
}

// -----

func.func @unordered(%x: !weft.tensor<f32, []>) {
  %y = weft.map(%x) : (!weft.tensor<f32, []>) -> !weft.tensor<f32, []> {
  ^bb0(%a: f32):
    // expected-error @+1 {{is not supported in the body of a 'weft.map'}}
    %r = arith.cmpf ult, %a, %a : f32
    weft.yield %a : f32
  }
  return
}

// -----

func.func @unsigned(%x: !weft.tensor<i32, []>) {
  %y = weft.map(%x) : (!weft.tensor<i32, []>) -> !weft.tensor<i32, []> {
  ^bb0(%a: i32):
    // expected-error @+1 {{is not supported in the body of a 'weft.map'}}
    %r = arith.cmpi ult, %a, %a : i32
    weft.yield %a : i32
  }
  return
}

// -----

func.func @other_type(%x: !weft.tensor<i32, []>) {
  %y = weft.map(%x) : (!weft.tensor<i32, []>) -> !weft.tensor<i32, []> {
  ^bb0(%a: i32):
    // expected-error @+1 {{expected a result of type f32, i32 or i1, found 'i64'}}
    %r = arith.extui %a : i32 to i64
    weft.yield %a : i32
  }
  return
}
