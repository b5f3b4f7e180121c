// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @constant_type() {
  // expected-error @+1 {{expected elements of type 'i32' in the result, found 'f32'}}
  %y = weft.constant 1 : i32 -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @constant_text() {
  // expected-error @+1 {{expected a number, found "one" : f32}}
  %y = weft.constant "one" : f32 -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @literal() {
  // expected-error @+1 {{expected a scalar result, found [seq]}}
  %y = weft.literal 1 : !weft.tensor<i32, [seq]>
  return
}

// -----

func.func @iota() {
  // expected-error @+1 {{expected a result with a dimension, found a scalar}}
  %y = weft.iota : !weft.tensor<i32, []>
  return
}

// -----

func.func @size() {
  // expected-error @+1 {{expected only dimensions of [batch] in the result, found 'seq'}}
  %y = weft.size seq : !weft.tensor<i32, [seq]>
  return
}

// -----

func.func @sum_of_booleans(%x: !weft.tensor<i1, [seq]>) {
  // expected-error @+1 {{expected elements of type f32 or i32 in a sum, found 'i1'}}
  %y = weft.reduce sum %x : (!weft.tensor<i1, [seq]>) -> !weft.tensor<i1, []>
  return
}

// -----

func.func @reduce_type(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected elements of type 'f32' in the result, found 'i32'}}
  %y = weft.reduce max %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<i32, []>
  return
}

// -----

func.func @reduce_adds(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected only dimensions of [seq] in the result, found 'tag=?'}}
  %y = weft.reduce sum %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [tag=?]>
  return
}

// -----

func.func @reduce_ragged(%x: !weft.tensor<f32, [batch, seq]>) {
  // expected-error @+1 {{cannot combine examples along 'seq', whose size differs between them}}
  %y = weft.reduce sum %x : (!weft.tensor<f32, [batch, seq]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @one_factor(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected at least 2 factors, found 1}}
  %y = weft.contract %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @contract_adds(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected only dimensions of [seq] in the result, found 'key'}}
  %y = weft.contract %x, %x
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @rename_rank(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected a name for each of [seq], found []}}
  %y = weft.rename %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @rename_drops_batch(%x: !weft.tensor<f32, [batch]>) {
  // expected-error @+1 {{expected a name for each of [batch], found []}}
  %y = weft.rename %x : (!weft.tensor<f32, [batch]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @rename_size(%x: !weft.tensor<f32, [width=4]>) {
  // expected-error @+1 {{expected a dimension of the same size as 'width=4', found 'inner=5'}}
  %y = weft.rename %x : (!weft.tensor<f32, [width=4]>) -> !weft.tensor<f32, [inner=5]>
  return
}

// -----

func.func @rename_type(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected elements of type 'f32' in the result, found 'i32'}}
  %y = weft.rename %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<i32, [seq$1]>
  return
}

// -----

func.func @join_count(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected one piece for each of [past, seq] and at least one, found 1}}
  %y = weft.join key of [past, seq] %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @join_dimension(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected dimension 'key' in the result, found [seq]}}
  %y = weft.join key of [seq] %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @join_type(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected elements of type 'i32' in piece 0, found 'f32'}}
  %y = weft.join key of [seq] %x : (!weft.tensor<f32, [seq]>) -> !weft.tensor<i32, [key]>
  return
}

// -----

func.func @join_other_part(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected only dimensions of [past] in piece 0, found 'seq'}}
  %y = weft.join key of [past, seq] %x, %x
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @join_total(%x: !weft.tensor<f32, []>) {
  // expected-error @+1 {{expected parts that add up to 'all=5', found 4}}
  %y = weft.join all=5 of [a=2, b=2] %x, %x
      : (!weft.tensor<f32, []>, !weft.tensor<f32, []>) -> !weft.tensor<f32, [all=5]>
  return
}

// -----

func.func @softmax_dimension(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected dimension 'key' in the input, found [seq]}}
  %y = weft.softmax %x over key : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @softmax_mask(%x: !weft.tensor<f32, [seq]>, %visible: !weft.tensor<i1, [key]>) {
  // expected-error @+1 {{expected dimension 'key' in the result, found [seq]}}
  %y = weft.softmax %x over seq where %visible
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i1, [key]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @random(%key: !weft.tensor<i32, [batch]>) {
  // expected-error @+1 {{expected dimension 'batch' in the result, found [width=4]}}
  %y = weft.random %key site 0 : (!weft.tensor<i32, [batch]>) -> !weft.tensor<f32, [width=4]>
  return
}
