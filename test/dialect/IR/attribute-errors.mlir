// RUN: weft-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected 'weft.name' to be a string, found 1 : i64}}
func.func private @f() -> (!weft.tensor<f32, [seq]> {weft.name = 1})

// -----

// expected-error @+1 {{expected 'weft.range' to be a dimension, found 9 : i64}}
func.func private @f(!weft.tensor<i32, []> {weft.range = 9})

// -----

// expected-error @+1 {{expected 'weft.source' to be example_key, seed_key, step, steps, plateaus, share, option, members or places, found "clock"}}
func.func private @f(!weft.tensor<i32, []> {weft.source = "clock"})

// -----

// expected-error @+1 {{expected 'weft.differentiate' to be the name of a result, found "loss"}}
func.func private @f() -> (!weft.tensor<f32, [seq]> {weft.name = "logits"})
    attributes {weft.differentiate = "loss"}

// -----

// expected-error @+1 {{expected 'weft.prepare' to be a function's name, found true}}
func.func private @f() attributes {weft.prepare = true}

// -----

// expected-error @+1 {{expected 'weft.interface' to be a dictionary of}}
module attributes {weft.interface = {tasks = [f32]}} {}
