// RUN: weft-opt %s --weft-expand-memory --weft-batch --weft-autodiff --split-input-file --verify-diagnostics

!rows = !weft.tensor<f32, [seq]>
weft.dim seq
weft.dim past
weft.global memory @first : !weft.tensor<f32, [past]>
weft.global memory @second : !weft.tensor<f32, [past]>

func.func @memories_that_grow_apart(%h: !rows) {
  // expected-note @below {{another number is remembered here}}
  weft.remember @first, %h along seq reuse 2 : !rows
  // expected-error @below {{all memories over 'past' must remember the same number of rows}}
  weft.remember @second, %h along seq reuse 3 : !rows
  return
}

// -----

!real = !weft.tensor<f32, []>
weft.global parameter @shared : !real

func.func @one_value_for_each_example(%x: !real) {
  // expected-error @below {{'shared' is shared by all examples, but this value differs between them}}
  weft.store @shared, %x : !real
  return
}

// -----

!int = !weft.tensor<i32, []>

// expected-error @below {{there is no real result named "loss" to differentiate}}
func.func @integer_objective(%x: !int) -> (!int {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  return %x : !int
}

// -----

!half = !weft.tensor<f32, [half=2]>
!whole = !weft.tensor<f32, [whole=4]>
weft.global parameter @w : !half
weft.global gradient @dw of @w : !half

func.func @join_is_not_expanded() -> (!whole {weft.name = "loss"})
    attributes {weft.differentiate = "loss"} {
  %w = weft.load @w : !half
  // expected-error @below {{'weft.join' op must be expanded before it is differentiated}}
  %both = weft.join whole=4 of [half=2, half=2] %w, %w : (!half, !half) -> !whole
  return %both : !whole
}
