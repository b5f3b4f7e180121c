// RUN: weft-opt %s --weft-evaluate=sizes=seq:3:1,key:2 --split-input-file --verify-diagnostics

func.func @past_the_end(%x: !weft.tensor<f32, [seq]>) {
  %at = weft.literal 1 : !weft.tensor<i32, []>
  // expected-error @+1 {{position 1 is outside 'seq', of size 1}}
  %y = weft.gather %x [seq] at %at
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, []>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @before_the_start(%x: !weft.tensor<f32, [seq]>) {
  %at = weft.literal -1 : !weft.tensor<i32, []>
  // expected-error @+1 {{position -1 is outside 'seq', of size 3}}
  %y = weft.gather %x [seq] at %at
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, []>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @rename(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{cannot rename 'seq', of size 3, to 'key', of size 2}}
  %y = weft.rename %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @join(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{the parts add up to 3, but 'key' has size 2}}
  %y = weft.join key of [seq] %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @too_few_keys(%ranks: !weft.tensor<i32, [seq]>) {
  // expected-error @+1 {{'key', of size 2, is shorter than 'seq', of size 3}}
  %content, %query = weft.permutation_mask %ranks from seq to key
      : (!weft.tensor<i32, [seq]>) -> (!weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>)
  return
}

// -----

func.func @batched_in_part(%x: !weft.tensor<f32, [batch, seq]>) {
  // expected-error @+1 {{a result that depends on the size of 'seq' lacks 'batch'}}
  %length = weft.size seq : !weft.tensor<i32, []>
  return
}

// -----

func.func @foreign() {
  // expected-error @+1 {{cannot interpret 'arith.constant'}}
  %one = arith.constant 1 : i32
  return
}

// -----

// expected-error @+1 {{expected 4 numbers in 'weft.values' by the end of example 1, found 5 values}}
func.func @too_many_values(%x: !weft.tensor<f32, [seq]> {weft.values = [1, 2, 3, 4, 5]}) {
  return
}

// -----

// expected-error @+1 {{cannot draw positions from an empty or undeclared range}}
func.func @empty_range(%x: !weft.tensor<i32, [seq]> {weft.range = #weft.dim<none=0>}) {
  return
}

// -----

// expected-error @+1 {{found no function to run}}
module {}
