// RUN: weft-opt %s --weft-evaluate=sizes=seq:1 -o /dev/null | FileCheck %s --match-full-lines

!reals = !weft.tensor<f32, [n=3]>
!ints = !weft.tensor<i32, [n=3]>
!bools = !weft.tensor<i1, [n=3]>

// CHECK-LABEL: @real_arithmetic
// CHECK-NEXT: #0 = [5, 0, 2]
// CHECK-NEXT: #1 = [-3, -4, 4]
// CHECK-NEXT: #2 = [4, -4, -3]
// CHECK-NEXT: #3 = [0.25, -1, -3]
// CHECK-NEXT: #4 = [4, 2, 3]
// CHECK-NEXT: #5 = [1, -2, -1]
// CHECK-NEXT: #6 = [1, 4, 0.333333]
func.func @real_arithmetic(%x: !reals {weft.values = [1, -2, 3]},
                           %y: !reals {weft.values = [4, 2, -1]})
    -> (!reals, !reals, !reals, !reals, !reals, !reals, !reals) {
  %0 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    weft.yield %r : f32
  }
  %1 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.subf %a, %b : f32
    weft.yield %r : f32
  }
  %2 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    weft.yield %r : f32
  }
  %3 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.divf %a, %b : f32
    weft.yield %r : f32
  }
  %4 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.maximumf %a, %b : f32
    weft.yield %r : f32
  }
  %5 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.minimumf %a, %b : f32
    weft.yield %r : f32
  }
  %6 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = math.powf %a, %b : f32
    weft.yield %r : f32
  }
  return %0, %1, %2, %3, %4, %5, %6 : !reals, !reals, !reals, !reals, !reals, !reals, !reals
}

// CHECK-LABEL: @real_functions
// CHECK-NEXT: #0 = [1.28403, 2.71828, 54.5982]
// CHECK-NEXT: #1 = [-1.38629, 0, 1.38629]
// CHECK-NEXT: #2 = [0.5, 1, 2]
// CHECK-NEXT: #3 = [2, 1, 0.5]
// CHECK-NEXT: #4 = [0.247404, 0.841471, -0.756802]
// CHECK-NEXT: #5 = [0.968912, 0.540302, -0.653644]
// CHECK-NEXT: #6 = [0.244919, 0.761594, 0.999329]
// CHECK-NEXT: #7 = [0.276326, 0.842701, 1]
func.func @real_functions(%x: !reals {weft.values = [0.25, 1, 4]})
    -> (!reals, !reals, !reals, !reals, !reals, !reals, !reals, !reals) {
  %0 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    weft.yield %r : f32
  }
  %1 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.log %a : f32
    weft.yield %r : f32
  }
  %2 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.sqrt %a : f32
    weft.yield %r : f32
  }
  %3 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.rsqrt %a : f32
    weft.yield %r : f32
  }
  %4 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.sin %a : f32
    weft.yield %r : f32
  }
  %5 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.cos %a : f32
    weft.yield %r : f32
  }
  %6 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  %7 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.erf %a : f32
    weft.yield %r : f32
  }
  return %0, %1, %2, %3, %4, %5, %6, %7 : !reals, !reals, !reals, !reals, !reals, !reals, !reals, !reals
}

// CHECK-LABEL: @rounding
// CHECK-NEXT: #0 = [1.5, -2.75, 0]
// CHECK-NEXT: #1 = [1.5, 2.75, 0]
// CHECK-NEXT: #2 = [-2, 2, 0]
// CHECK-NEXT: #3 = [-1, 2, 0]
func.func @rounding(%x: !reals {weft.values = [-1.5, 2.75, 0]})
    -> (!reals, !reals, !reals, !ints) {
  %0 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = arith.negf %a : f32
    weft.yield %r : f32
  }
  %1 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.absf %a : f32
    weft.yield %r : f32
  }
  %2 = weft.map(%x) : (!reals) -> !reals {
  ^bb0(%a: f32):
    %r = math.floor %a : f32
    weft.yield %r : f32
  }
  %3 = weft.map(%x) : (!reals) -> !ints {
  ^bb0(%a: f32):
    %r = arith.fptosi %a : f32 to i32
    weft.yield %r : i32
  }
  return %0, %1, %2, %3 : !reals, !reals, !reals, !ints
}

// CHECK-LABEL: @real_comparisons
// CHECK-NEXT: #0 = [0, 1, 0]
// CHECK-NEXT: #1 = [1, 0, 1]
// CHECK-NEXT: #2 = [1, 0, 0]
// CHECK-NEXT: #3 = [1, 1, 0]
// CHECK-NEXT: #4 = [0, 0, 1]
// CHECK-NEXT: #5 = [0, 1, 1]
func.func @real_comparisons(%x: !reals {weft.values = [-1, 0, 1]},
                            %y: !reals {weft.values = [0, 0, 0]})
    -> (!bools, !bools, !bools, !bools, !bools, !bools) {
  %0 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf oeq, %a, %b : f32
    weft.yield %r : i1
  }
  %1 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf one, %a, %b : f32
    weft.yield %r : i1
  }
  %2 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf olt, %a, %b : f32
    weft.yield %r : i1
  }
  %3 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf ole, %a, %b : f32
    weft.yield %r : i1
  }
  %4 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf ogt, %a, %b : f32
    weft.yield %r : i1
  }
  %5 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf oge, %a, %b : f32
    weft.yield %r : i1
  }
  return %0, %1, %2, %3, %4, %5 : !bools, !bools, !bools, !bools, !bools, !bools
}

// CHECK-LABEL: @not_a_number
// CHECK-NEXT: #0 = [0, 0, 0]
// CHECK-NEXT: #1 = [1, 1, 0]
// CHECK-NEXT: #2 = [nan, nan, 1]
// CHECK-NEXT: #3 = [nan, nan, 1]
func.func @not_a_number(%x: !reals {weft.values = [0x7FC00000 : f32, 1, 1]},
                        %y: !reals {weft.values = [1, 0x7FC00000 : f32, 1]})
    -> (!bools, !bools, !reals, !reals) {
  %0 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf one, %a, %b : f32
    weft.yield %r : i1
  }
  %1 = weft.map(%x, %y) : (!reals, !reals) -> !bools {
  ^bb0(%a: f32, %b: f32):
    %r = arith.cmpf une, %a, %b : f32
    weft.yield %r : i1
  }
  %2 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.maximumf %a, %b : f32
    weft.yield %r : f32
  }
  %3 = weft.map(%x, %y) : (!reals, !reals) -> !reals {
  ^bb0(%a: f32, %b: f32):
    %r = arith.minimumf %a, %b : f32
    weft.yield %r : f32
  }
  return %0, %1, %2, %3 : !bools, !bools, !reals, !reals
}

// CHECK-LABEL: @integer_comparisons
// CHECK-NEXT: #0 = [0, 1, 0]
// CHECK-NEXT: #1 = [1, 0, 1]
// CHECK-NEXT: #2 = [1, 0, 0]
// CHECK-NEXT: #3 = [1, 1, 0]
// CHECK-NEXT: #4 = [0, 0, 1]
// CHECK-NEXT: #5 = [0, 1, 1]
func.func @integer_comparisons(%x: !ints {weft.values = [-1, 0, 1]},
                               %y: !ints {weft.values = [0, 0, 0]})
    -> (!bools, !bools, !bools, !bools, !bools, !bools) {
  %0 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi eq, %a, %b : i32
    weft.yield %r : i1
  }
  %1 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi ne, %a, %b : i32
    weft.yield %r : i1
  }
  %2 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi slt, %a, %b : i32
    weft.yield %r : i1
  }
  %3 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi sle, %a, %b : i32
    weft.yield %r : i1
  }
  %4 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi sgt, %a, %b : i32
    weft.yield %r : i1
  }
  %5 = weft.map(%x, %y) : (!ints, !ints) -> !bools {
  ^bb0(%a: i32, %b: i32):
    %r = arith.cmpi sge, %a, %b : i32
    weft.yield %r : i1
  }
  return %0, %1, %2, %3, %4, %5 : !bools, !bools, !bools, !bools, !bools, !bools
}

// CHECK-LABEL: @integers_wrap
// CHECK-NEXT: #0 = [-2, -2147483647, -5]
// CHECK-NEXT: #1 = [0, 2147483647, -9]
// CHECK-NEXT: #2 = [1, -2147483648, -14]
// CHECK-NEXT: #3 = [1, -2147483648, -4]
// CHECK-NEXT: #4 = [2147483647, 1, 2]
// CHECK-NEXT: #5 = [2147483647, -2147483648, -7]
func.func @integers_wrap(%x: !ints {weft.values = [2147483647, -2147483648, -7]},
                         %y: !ints {weft.values = [2147483647, 1, 2]})
    -> (!ints, !ints, !ints, !ints, !ints, !ints) {
  %0 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.addi %a, %b : i32
    weft.yield %r : i32
  }
  %1 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.subi %a, %b : i32
    weft.yield %r : i32
  }
  %2 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.muli %a, %b : i32
    weft.yield %r : i32
  }
  %3 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.floordivsi %a, %b : i32
    weft.yield %r : i32
  }
  %4 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.maxsi %a, %b : i32
    weft.yield %r : i32
  }
  %5 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.minsi %a, %b : i32
    weft.yield %r : i32
  }
  return %0, %1, %2, %3, %4, %5 : !ints, !ints, !ints, !ints, !ints, !ints
}

// CHECK-LABEL: @bits
// CHECK-NEXT: #0 = [0, 28, 1]
// CHECK-NEXT: #1 = [14, -1, 5]
// CHECK-NEXT: #2 = [14, -29, 4]
// CHECK-NEXT: #3 = [3, 15, 2]
// CHECK-NEXT: #4 = [12, -1, 5]
func.func @bits(%x: !ints {weft.values = [12, -1, 5]},
                %y: !ints {weft.values = [2, 28, 1]})
    -> (!ints, !ints, !ints, !ints, !reals) {
  %0 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.andi %a, %b : i32
    weft.yield %r : i32
  }
  %1 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.ori %a, %b : i32
    weft.yield %r : i32
  }
  %2 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.xori %a, %b : i32
    weft.yield %r : i32
  }
  %3 = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %r = arith.shrui %a, %b : i32
    weft.yield %r : i32
  }
  %4 = weft.map(%x, %y) : (!ints, !ints) -> !reals {
  ^bb0(%a: i32, %b: i32):
    %r = arith.sitofp %a : i32 to f32
    weft.yield %r : f32
  }
  return %0, %1, %2, %3, %4 : !ints, !ints, !ints, !ints, !reals
}

// CHECK-LABEL: @booleans
// CHECK-NEXT: #0 = [1, 0, 0]
// CHECK-NEXT: #1 = [0, 1, 1]
// CHECK-NEXT: #2 = [1, 0, 0]
// CHECK-NEXT: #3 = [1, 1, 0]
// CHECK-NEXT: #4 = [1, 1, 0]
// CHECK-NEXT: #5 = [1, 1, 1]
func.func @booleans(%x: !bools {weft.values = [1, 1, 0]},
                    %y: !bools {weft.values = [1, 0, 1]})
    -> (!bools, !bools, !bools, !ints, !reals, !bools) {
  %0 = weft.map(%x, %y) : (!bools, !bools) -> !bools {
  ^bb0(%a: i1, %b: i1):
    %r = arith.andi %a, %b : i1
    weft.yield %r : i1
  }
  %1 = weft.map(%x, %y) : (!bools, !bools) -> !bools {
  ^bb0(%a: i1, %b: i1):
    %r = arith.xori %a, %b : i1
    weft.yield %r : i1
  }
  %2 = weft.map(%x, %y) : (!bools, !bools) -> !bools {
  ^bb0(%a: i1, %b: i1):
    %r = arith.select %a, %b, %a : i1
    weft.yield %r : i1
  }
  %3 = weft.map(%x, %y) : (!bools, !bools) -> !ints {
  ^bb0(%a: i1, %b: i1):
    %r = arith.extui %a : i1 to i32
    weft.yield %r : i32
  }
  %4 = weft.map(%x, %y) : (!bools, !bools) -> !reals {
  ^bb0(%a: i1, %b: i1):
    %r = arith.uitofp %a : i1 to f32
    weft.yield %r : f32
  }
  %5 = weft.map(%x, %y) : (!bools, !bools) -> !bools {
  ^bb0(%a: i1, %b: i1):
    %r = arith.constant true
    weft.yield %r : i1
  }
  return %0, %1, %2, %3, %4, %5 : !bools, !bools, !bools, !ints, !reals, !bools
}
