// RUN: weft-opt %s --split-input-file --verify-diagnostics --weft-apply-sums --weft-order-contractions \
// RUN:   --weft-apply-tensors --weft-pack --weft-fuse --weft-schedule --weft-apply-kernels | FileCheck %s

!x = !weft.tensor<f32, [batch, seq, width=32]>
!w = !weft.tensor<f32, [width=32, inner=48]>
!y = !weft.tensor<f32, [batch, seq, inner=48]>

// The later rule has its way, and its tiles leave no say to the earlier one's threads.
// CHECK-LABEL: func.func @rules_become_attributes
// CHECK:       weft.pack {{.*}} panel 24 depth 1>
// CHECK:       weft.kernel{{.*}}#weft.tiling<tiles = [<seq: 8>, <inner=48: 24>], prefetch = {{[0-9]+}}>
// CHECK:       weft.contract {{.*}}<rows = 4, columns = 24, {{.*}}by_panels = true{{.*}}unroll = 2
module attributes {weft.schedule = [
  #weft.rule<stage = "up", directives = [<name = "tile", args = [<word = "seq", number = 3>]>, <name = "parallel">]>,
  #weft.rule<stage = "u*", kind = "dot", directives = [
    <name = "tile", args = [<word = "seq", number = 8>, <word = "inner", number = 24>]>,
    <name = "registers", args = [<number = 4>, <number = 24>]>,
    <name = "order", args = [<word = "inner">, <word = "seq">]>,
    <name = "unroll", args = [<number = 2>]>]>,
  #weft.rule<targets = ["neon"], stage = "up", directives = [<name = "tile">]>]} {
  func.func @rules_become_attributes(%x: !x, %w: !w) -> !y {
    %y = weft.contract %x, %w : (!x, !w) -> !y loc("up")
    return %y : !y
  }
}

// -----

!x = !weft.tensor<f32, [row=8, width=32]>
!sums = !weft.tensor<f32, [row=8]>

// A name that no kernel has goes to the kernel that computes it. A share of a sum may be scaled.
// CHECK-LABEL: func.func @shares_may_be_scaled
// CHECK:       weft.kernel{{.*}}#weft.tiling<tiles = [<row=8: 2>, <width=32: 16>], parts = 2, in_order = [<row=8>], lanes = 4>
module attributes {weft.schedule = [#weft.rule<stage = "mean", directives = [
    <name = "tile", args = [<word = "row", number = 2>, <word = "width", number = 16>]>,
    <name = "parallel">, <name = "parts", args = [<number = 2>]>,
    <name = "vectorize", args = [<number = 4>]>]>]} {
  func.func @shares_may_be_scaled(%x: !x) -> !sums {
    %sum = weft.reduce sum %x : (!x) -> !sums loc("total")
    %mean = weft.map(%sum) : (!sums) -> !sums {
    ^bb0(%a: f32):
      %scale = arith.constant 0.03125 : f32
      %b = arith.mulf %a, %scale : f32
      weft.yield %b : f32
    } loc("mean")
    return %mean : !sums
  }
}

// -----

!x = !weft.tensor<f32, [row=8, width=32]>
!sums = !weft.tensor<f32, [row=8]>

// expected-error @+1 {{total:sum: tiles of 'width' would change the result: 'shifted' needs a whole sum over it}}
module attributes {weft.schedule = [#weft.rule<stage = "total", directives = [<name = "tile", args = [<word = "width", number = 16>]>]>]} {
  func.func @shares_may_not_be_shifted(%x: !x) -> !sums {
    %sum = weft.reduce sum %x : (!x) -> !sums loc("total")
    %shifted = weft.map(%sum) : (!sums) -> !sums {
    ^bb0(%a: f32):
      %one = arith.constant 1.0 : f32
      %b = arith.addf %a, %one : f32
      weft.yield %b : f32
    } loc("shifted")
    return %shifted : !sums
  }
}

// -----

!x = !weft.tensor<f32, [row=8, width=32]>
!sums = !weft.tensor<f32, [row=8]>

// expected-error @+1 {{every tile would add the same values into the result over [row]}}
module attributes {weft.schedule = [#weft.rule<stage = "*", directives = [<name = "tile", args = [<word = "width", number = 16>]>]>]} {
  func.func @a_result_without_the_dimension(%x: !x, %y: !sums) -> (!sums, !x) {
    %twice = weft.map(%y) : (!sums) -> !sums {
    ^bb0(%a: f32):
      %b = math.exp %a : f32
      weft.yield %b : f32
    }
    %scaled = weft.map(%x, %twice) : (!x, !sums) -> !x {
    ^bb0(%a: f32, %b: f32):
      %c = arith.mulf %a, %b : f32
      weft.yield %c : f32
    }
    return %twice, %scaled : !sums, !x
  }
}

// -----

!a = !weft.tensor<f32, [i=2, j=3, k=4]>
!b = !weft.tensor<f32, [i=2, j=3, l=5]>
!c = !weft.tensor<f32, [i=2, k=4, l=5]>
!total = !weft.tensor<f32, []>

// Any first contraction sums one of j, k and l, while the third factor still needs i.
// expected-error @+1 {{no tree of contractions takes the sums in this order}}
module attributes {weft.schedule = [#weft.rule<stage = "*", directives = [<name = "contract", args = [<word = "i">, <word = "j">, <word = "k">, <word = "l">]>]>]} {
  func.func @an_order_that_no_tree_has(%a: !a, %b: !b, %c: !c) -> !total {
    %total = weft.contract %a, %b, %c : (!a, !b, !c) -> !total
    return %total : !total
  }
}
