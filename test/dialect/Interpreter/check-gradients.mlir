// Each function stores a gradient written out by hand, so the pipeline has nothing to do.
// RUN: weft-opt %s --weft-check-gradients="pipeline=cse sizes=seq:3:0:2" --split-input-file \
// RUN:   --verify-diagnostics

!weights = !weft.tensor<f32, [width=3]>
!inputs = !weft.tensor<f32, [batch, seq, width=3]>
!losses = !weft.tensor<f32, [batch, seq]>

weft.global parameter @w : !weights
weft.global gradient @dw of @w : !weights

func.func @mean_over_all_elements(%x: !inputs) -> (!losses {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !weights
  %loss = weft.contract %x, %w : (!inputs, !weights) -> !losses
  %fifth = weft.constant 0.2 : f32 -> !weft.tensor<f32, []>
  %dw = weft.contract %x, %fifth : (!inputs, !weft.tensor<f32, []>) -> !weights
  weft.store @dw, %dw : !weights
  return %loss : !losses
}

func.func @stop_gradient_is_held_still() -> (!weft.tensor<f32, []> {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !weights
  %held = weft.stop_gradient %w : !weights
  %loss = weft.contract %w, %held : (!weights, !weights) -> !weft.tensor<f32, []>
  weft.store @dw, %w : !weights
  return %loss : !weft.tensor<f32, []>
}

// -----

!real = !weft.tensor<f32, []>
weft.global parameter @w {weft.values = [3]} : !real
weft.global gradient @dw of @w : !real

// expected-error @+1 {{element 0 of the gradient of @w is 3.000000e+00, but finite differences give 6.000000e+00}}
func.func @half_of_it() -> (!real {weft.name = "loss"}) attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !real
  %loss = weft.contract %w, %w : (!real, !real) -> !real
  weft.store @dw, %w : !real
  return %loss : !real
}

// -----

!real = !weft.tensor<f32, []>
weft.global parameter @w : !real
weft.global gradient @dw of @w : !real

// expected-error @+1 {{element 0 of the gradient of @w is 0.000000e+00, but finite differences give 1.000000e+00}}
func.func @forgets() -> (!real {weft.name = "loss"}) attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !real
  return %w : !real
}

// -----

// expected-error @+1 {{found no gradient to check}}
module {}
