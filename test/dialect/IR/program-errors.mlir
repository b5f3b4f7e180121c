// RUN: weft-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected a dimension other than 'batch' or a copy, found 'seq$1'}}
weft.dim seq$1

// -----

// expected-error @+1 {{expected a dimension other than 'batch' or a copy, found 'batch'}}
weft.dim batch

// -----

weft.dim width=4
// expected-error @+1 {{declares dimension 'width' again}}
weft.dim width=5

// -----

weft.dim seq
// expected-error @+1 {{expected a formula with one input for each of [seq], found 2}}
weft.dim key is affine_map<(m, q) -> (m + q)> [seq]

// -----

weft.dim seq
// expected-error @+1 {{expected one or more linear results in the formula of 'half'}}
weft.dim half is affine_map<(q) -> (q floordiv 2)> [seq]

// -----

// expected-error @+1 {{expected dimension 'seq' to be declared before 'key'}}
weft.dim key is affine_map<(q) -> (q)> [seq]
weft.dim seq

// -----

// expected-error @+1 {{expected per-example dimensions on both sides of 'follows', found 'next=4' and 'past'}}
weft.dim next=4 follows past

// -----

// expected-error @+1 {{expected a memory with one per-example dimension, first, found [width=4, past]}}
weft.global memory @cache : !weft.tensor<f32, [width=4, past]>

// -----

// expected-error @+1 {{expected a memory with one per-example dimension, first, found [past, seq]}}
weft.global memory @cache : !weft.tensor<f32, [past, seq]>

// -----

// expected-error @+1 {{expected dimensions that all examples share, found [seq]}}
weft.global parameter @w : !weft.tensor<f32, [seq]>

// -----

// expected-error @+1 {{expected a gradient to name its parameter with 'of'}}
weft.global gradient @dw : !weft.tensor<f32, [width=4]>

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
// expected-error @+1 {{expected @cache to have the role 'parameter', found 'memory'}}
weft.global optimizer @moment of @cache : !weft.tensor<f32, [width=4]>

// -----

weft.global parameter @w : !weft.tensor<f32, [width=4]>
// expected-error @+1 {{expected the type '!weft.tensor<f32, [width=4]>' for @dw, found '!weft.tensor<f32, []>'}}
weft.global gradient @dw of @w : !weft.tensor<f32, []>

// -----

func.func @unknown() {
  // expected-error @+1 {{expected @unknown to name a 'weft.global'}}
  %w = weft.load @unknown : !weft.tensor<f32, [width=4]>
  return
}

// -----

weft.global parameter @w : !weft.tensor<f32, [width=4]>
func.func @load() {
  // expected-error @+1 {{expected the type '!weft.tensor<f32, [width=4]>' for @w, found '!weft.tensor<f32, []>'}}
  %w = weft.load @w : !weft.tensor<f32, []>
  return
}

// -----

weft.global parameter @w : !weft.tensor<f32, [width=4]>
func.func @store(%x: !weft.tensor<f32, []>) {
  // expected-error @+1 {{expected the type '!weft.tensor<f32, [width=4]>' for @w, found '!weft.tensor<f32, []>'}}
  weft.store @w, %x : !weft.tensor<f32, []>
  return
}

// -----

weft.global parameter @w : !weft.tensor<f32, [width=4]>
func.func @store_twice(%x: !weft.tensor<f32, [width=4]>) {
  weft.store @w, %x : !weft.tensor<f32, [width=4]>
  // expected-error @+1 {{writes @w a second time}}
  weft.store @w, %x : !weft.tensor<f32, [width=4]>
  return
}

// -----

weft.dim next follows past
weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @store_memory(%x: !weft.tensor<f32, [seq, width=4]>) {
  // expected-error @+1 {{expected a first dimension that follows 'past', found [seq, width=4]}}
  weft.store @cache, %x : !weft.tensor<f32, [seq, width=4]>
  return
}

// -----

weft.dim next follows past
weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @store_memory_rows(%x: !weft.tensor<f32, [next]>) {
  // expected-error @+1 {{expected the type '!weft.tensor<f32, [next, width=4]>' for @cache}}
  weft.store @cache, %x : !weft.tensor<f32, [next]>
  return
}

// -----

weft.global parameter @w : !weft.tensor<f32, [width=4]>
func.func @recall_role() {
  // expected-error @+1 {{expected @w to have the role 'memory', found 'parameter'}}
  %w = weft.recall @w : !weft.tensor<f32, [width=4]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @recall_type() {
  // expected-error @+1 {{expected the type '!weft.tensor<f32, [past, width=4]>' for @cache}}
  %rows = weft.recall @cache : !weft.tensor<f32, [seq, width=4]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @remember_along(%x: !weft.tensor<f32, [seq, width=4]>) {
  // expected-error @+1 {{expected dimension 'key' in the rows, found [seq, width=4]}}
  weft.remember @cache, %x along key : !weft.tensor<f32, [seq, width=4]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @remember_rows(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected dimension 'width=4' in the rows, found [seq]}}
  weft.remember @cache, %x along seq : !weft.tensor<f32, [seq]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @remember_type(%x: !weft.tensor<i32, [seq, width=4]>) {
  // expected-error @+1 {{expected elements of type 'f32' in the rows, found 'i32'}}
  weft.remember @cache, %x along seq : !weft.tensor<i32, [seq, width=4]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @remember_limit(%x: !weft.tensor<f32, [seq, width=4]>) {
  // expected-error @+1 {{expected a 'limit' of at least 0, found -1}}
  weft.remember @cache, %x along seq limit -1 : !weft.tensor<f32, [seq, width=4]>
  return
}

// -----

weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
func.func @remember_twice(%x: !weft.tensor<f32, [seq, width=4]>) {
  weft.remember @cache, %x along seq : !weft.tensor<f32, [seq, width=4]>
  // expected-error @+1 {{writes @cache a second time}}
  weft.remember @cache, %x along seq : !weft.tensor<f32, [seq, width=4]>
  return
}
