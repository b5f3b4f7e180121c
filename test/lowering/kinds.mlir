// RUN: weft-opt %s --split-input-file --verify-diagnostics --weft-schedule
// RUN: weft-opt %s --split-input-file --verify-diagnostics --weft-schedule-gpu

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{has no kind; 'weft-fuse' gives it one}}
  %y = weft.kernel(%x) : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{is of the kind 'matmul', but no contraction in it is a matmul}}
  %y = weft.kernel(%x) kind matmul : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    %dot = weft.contract %in, %in
        : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
    weft.yield %dot : !weft.tensor<f32, []>
  }
  return
}
