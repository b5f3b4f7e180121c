// Every scalar function, against finite differences. `@b` is positive.
// RUN: weft-opt %s --weft-check-gradients="pipeline=weft-autodiff" | FileCheck %s
// RUN: weft-opt %s --weft-check-gradients="pipeline=weft-prepare seed=1" -o /dev/null

!row = !weft.tensor<f32, [width=7]>

weft.global parameter @a : !row
weft.global parameter @b {weft.values = [0.1, 0.25, 0.4, 0.55, 0.7, 1.5, 3.0]} : !row
weft.global gradient @da of @a : !row
weft.global gradient @db of @b : !row

func.func @arithmetic() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    %difference = arith.subf %b, %a : f32
    %product = arith.mulf %sum, %difference : f32
    %negated = arith.negf %product : f32
    %y = arith.divf %negated, %b : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @maximum_and_minimum() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %high = arith.maximumf %a, %b : f32
    %low = arith.minimumf %a, %b : f32
    %y = arith.divf %low, %high : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @select_and_magnitude() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %size = math.absf %a : f32
    %larger = arith.cmpf ogt, %size, %b : f32
    %y = arith.select %larger, %size, %b : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @waves() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %sin = math.sin %a : f32
    %cos = math.cos %b : f32
    %y = arith.mulf %sin, %cos : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @logarithm_and_error_function() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %erf = math.erf %a : f32
    %log = math.log %b : f32
    %y = arith.mulf %erf, %log : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @powers() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %free = math.powf %b, %a : f32
    %four = arith.constant 4.0 : f32
    %fixed = math.powf %a, %four : f32
    %y = arith.addf %free, %fixed : f32
    weft.yield %y : f32
  }
  return %y : !row
}

func.func @roots() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %root = math.sqrt %b : f32
    %bent = math.tanh %a : f32
    %power = math.exp %bent : f32
    %sum = arith.addf %root, %power : f32
    %y = math.rsqrt %sum : f32
    weft.yield %y : f32
  }
  return %y : !row
}

// CHECK-LABEL: func.func @an_exponential_is_its_own_slope
// CHECK:         math.exp
// CHECK-NOT:     math.exp
// CHECK:         return
func.func @an_exponential_is_its_own_slope() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    %y = math.exp %sum : f32
    weft.yield %y : f32
  }
  return %y : !row
}

// CHECK-LABEL: func.func @steps_have_no_slope
// CHECK-NOT:     weft.store @da
// CHECK:         return
func.func @steps_have_no_slope() -> (!row {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %first = weft.load @a : !row
  %second = weft.load @b : !row
  %y = weft.map(%first, %second) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %floor = math.floor %a : f32
    %whole = arith.fptosi %a : f32 to i32
    %rounded = arith.sitofp %whole : i32 to f32
    %steps = arith.addf %floor, %rounded : f32
    %y = arith.mulf %steps, %b : f32
    weft.yield %y : f32
  }
  return %y : !row
}
