// RUN: weft-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected 'weft.name' to be a string, found 1 : i64}}
func.func private @f() -> (!weft.tensor<f32, [seq]> {weft.name = 1})

// -----

// expected-error @+1 {{expected 'weft.range' to be a dimension, found 9 : i64}}
func.func private @f(!weft.tensor<i32, []> {weft.range = 9})

// -----

// expected-error @+1 {{expected 'weft.source' to be example_key, seed_key, step, steps, plateaus, share, option or position, found "clock"}}
func.func private @f(!weft.tensor<i32, []> {weft.source = "clock"})

// -----

// expected-error @+1 {{has a wrong 'weft.differentiate': no result is named 'loss'}}
func.func private @f() -> (!weft.tensor<f32, [seq]> {weft.name = "logits"})
    attributes {weft.differentiate = "loss"}

// -----

// expected-error @+1 {{expected 'weft.prepare' to be a function's name, found true}}
func.func private @f() attributes {weft.prepare = true}

// -----

// expected-error @+1 {{expected 'weft.interface' to be a dictionary of}}
module attributes {weft.interface = {tasks = [f32]}} {}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{cannot have the attribute 'weft.tile'}}
  %y = weft.kernel(%x) {weft.tile = 8}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{cannot have the attribute 'weft.library'}}
  %y = weft.kernel(%x) {weft.library}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected 'weft.tiling' to be a '#weft.tiling', found [8]}}
  %y = weft.kernel(%x) {weft.tiling = [8]}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{'seq' must be at least 1, not 0}}
  %y = weft.kernel(%x) {weft.tiling = #weft.tiling<tiles = [<seq: 0>]>}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{it tiles 'seq' twice}}
  %y = weft.kernel(%x) {weft.tiling = #weft.tiling<tiles = [<seq: 8>, <seq: 2>]>}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{it has no dimension 'key'}}
  %y = weft.kernel(%x) {weft.tiling = #weft.tiling<band = key>}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{'rows' and 'streamed' go together}}
  %y = weft.kernel(%x) {weft.block = #weft.block<threads = 32, rows = seq>}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{'fuse', 'pack' and 'panel' are for a contraction}}
  %y = weft.kernel(%x) {weft.hints = #weft.hints<fuse = rows>}
      : (!weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  ^bb0(%in: !weft.tensor<f32, [seq]>):
    weft.yield %in : !weft.tensor<f32, [seq]>
  }
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{only an elementwise op or a gather is recomputed}}
  %y = weft.contract %x, %x {weft.hints = #weft.hints<keep = recompute>}
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{'all_keys' is for a kernel}}
  %y = weft.contract %x, %x {weft.hints = #weft.hints<all_keys = true>}
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
  return
}

// -----

func.func @f(%x: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{'columns' must be at least 1, not 0}}
  %y = weft.contract %x, %x {weft.register_tile = #weft.register_tile<rows = 4, columns = 0>}
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, []>
  return
}

// -----

// expected-error @+1 {{expected 'weft.schedule' to be an array of '#weft.rule'}}
module attributes {weft.schedule = [{stage = "up"}]} {}

// -----

// expected-error @+1 {{a rule names its dimensions by strings}}
module attributes {weft.schedule = [#weft.rule<stage = "up", dims = [1]>]} {}
