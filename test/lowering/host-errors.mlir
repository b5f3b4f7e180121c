// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @signature() {
  %a = host.bind output 0
  // expected-error @+1 {{expected a signature with a tensor for each buffer}}
  host.launch "k"() into (%a) {origin = "", sizes = [], tiling = #weft.tiling<>} : () -> ()
  return
}

// -----

func.func @tiles() {
  // expected-error @+1 {{expected the tiled dimension 'seq' in 'sizes'}}
  host.launch "k"() into () {origin = "", sizes = [], tiling = #weft.tiling<tiles = [<seq: 4>]>} : () -> ()
  return
}

// -----

func.func @outputs() {
  // expected-error @+1 {{has no output 0}}
  host.launch "k"() into () {origin = "", sizes = [], tiling = #weft.tiling<>, continues = array<i32: 0>} : () -> ()
  return
}

// -----

func.func @feeds() {
  %a = host.bind output 0
  // expected-error @+1 {{expected bound outputs, and a bound input for each that it feeds}}
  %more = host.next_step until %a feeds %a into %a
  return
}
