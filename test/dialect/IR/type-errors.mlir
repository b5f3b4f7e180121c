// RUN: weft-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{elements must be f32, i32 or i1, not 'f64'}}
func.func private @f(!weft.tensor<f64, []>)

// -----

// expected-error @+1 {{dimension 'seq' appears twice}}
func.func private @f(!weft.tensor<f32, [seq, seq]>)

// -----

// expected-error @+1 {{dimension 'width' appears twice}}
func.func private @f(!weft.tensor<f32, [width=2, width=3]>)

// -----

// expected-error @+1 {{'batch' must be the first dimension}}
func.func private @f(!weft.tensor<f32, [seq, batch]>)

// -----

// expected-error @+1 {{dimension 'width' has the negative size -1}}
func.func private @f(!weft.tensor<f32, [width=-1]>)

// -----

// expected-error @+1 {{a panel needs a positive width and a depth below the rank}}
func.func private @f(!weft.tensor<f32, [width=4], panel 16 depth 1>)

// -----

// expected-error @+1 {{a tensor that is in panels or quantised cannot have 'pad'}}
func.func private @f(!weft.tensor<f32, [width=4], panel 16 depth 0, pad 1>)

// -----

// expected-error @+1 {{only f32 has a stored type, not 'i32'}}
func.func private @f(!weft.tensor<i32, [width=4], bf16>)

// -----

// expected-error @+1 {{a padded row has up to 1 dimensions here, not 2}}
func.func private @f(!weft.tensor<f32, [batch, width=4], pad 2>)

// -----

// expected-error @+1 {{elements may be stored as bf16, f16, i8 or i4, not 'f64'}}
func.func private @f(!weft.tensor<f32, [width=4], f64>)

// -----

// expected-error @+1 {{a row's dimensions count back from -1, the last}}
func.func private @f(!weft.tensor<f32, [width=4], i8 along [0]>)

// -----

// expected-error @+1 {{a quantised row runs along dimensions that are fixed, and not empty}}
func.func private @f(!weft.tensor<f32, [seq], i4 along [-1]>)

// -----

// expected-error @+1 {{a storage has no negative numbers}}
func.func private @f(!weft.tensor<f32, [width=4], pad -1>)

// -----

// expected-error @+1 {{a plain tensor has no storage}}
func.func private @f(!weft.tensor<f32, [width=4], pad 0>)
