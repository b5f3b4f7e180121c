// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @count(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected one index for each of [seq], found 2}}
  %y = weft.gather %x [seq] at %i, %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>, !weft.tensor<i32, [target]>)
      -> !weft.tensor<f32, [target]>
  return
}

// -----

func.func @twice(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{indexes dimension 'seq' twice}}
  %y = weft.gather %x [seq, seq] at %i, %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>, !weft.tensor<i32, [target]>)
      -> !weft.tensor<f32, [target]>
  return
}

// -----

func.func @batch(%x: !weft.tensor<f32, [batch]>, %i: !weft.tensor<i32, []>) {
  // expected-error @+1 {{cannot index 'batch'}}
  %y = weft.gather %x [batch] at %i
      : (!weft.tensor<f32, [batch]>, !weft.tensor<i32, []>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @absent(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'key' in the source, found [seq]}}
  %y = weft.gather %x [key] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<f32, [seq, target]>
  return
}

// -----

func.func @type(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected elements of type 'f32' in the result, found 'i32'}}
  %y = weft.gather %x [seq] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<i32, [target]>
  return
}

// -----

func.func @drops(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'target' in the result, found []}}
  %y = weft.gather %x [seq] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @keeps(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected only dimensions of [target] in the result, found 'seq'}}
  %y = weft.gather %x [seq] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<f32, [target, seq]>
  return
}

// -----

func.func @scatter_absent(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'key' in the result, found [seq]}}
  %y = weft.scatter_add %x [key] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @scatter_adds(%x: !weft.tensor<f32, [seq]>, %i: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected only dimensions of [seq, target, key] in the result, found 'width=4'}}
  %y = weft.scatter_add %x [key] at %i
      : (!weft.tensor<f32, [seq]>, !weft.tensor<i32, [target]>) -> !weft.tensor<f32, [key, width=4]>
  return
}

// -----

func.func @scatter_ragged(%x: !weft.tensor<f32, [batch]>, %i: !weft.tensor<i32, []>) {
  // expected-error @+1 {{cannot combine examples along 'key', whose size differs between them}}
  %y = weft.scatter_add %x [key] at %i
      : (!weft.tensor<f32, [batch]>, !weft.tensor<i32, []>) -> !weft.tensor<f32, [key]>
  return
}
