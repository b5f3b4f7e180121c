// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-simplify sizes=seq:3:0:5" | FileCheck %s
// RUN: weft-opt %s --weft-simplify=merge=false | FileCheck %s --check-prefix=APART

!real = !weft.tensor<f32, []>
!int = !weft.tensor<i32, []>
!row = !weft.tensor<f32, [width=3]>
!column = !weft.tensor<f32, [seq]>
!rows = !weft.tensor<f32, [seq, width=3]>
!copy = !weft.tensor<f32, [seq$1, width=3]>
!positions = !weft.tensor<i32, [seq]>

weft.dim seq
weft.dim width=3

// CHECK-LABEL: func.func @repeated_and_dead
// CHECK-NEXT:    %[[SUM:.+]] = weft.reduce sum
// CHECK-NEXT:    %[[MIN:.+]] = weft.reduce min
// CHECK-NEXT:    return %[[SUM]], %[[SUM]], %[[MIN]]
func.func @repeated_and_dead(%x: !rows) -> (!column, !column, !column) {
  %a = weft.reduce sum %x : (!rows) -> !column
  %dead = weft.reduce max %x : (!rows) -> !column
  %b = weft.reduce sum %x : (!rows) -> !column
  %c = weft.reduce min %x : (!rows) -> !column
  return %a, %b, %c : !column, !column, !column
}

// CHECK-LABEL: func.func @maps_with_other_bodies_stay_apart
// CHECK:         math.sin
// CHECK:         math.cos
func.func @maps_with_other_bodies_stay_apart(%x: !row) -> (!row, !row) {
  %a = weft.map(%x) : (!row) -> !row {
  ^bb0(%e: f32):
    %y = math.sin %e : f32
    weft.yield %y : f32
  }
  %b = weft.map(%x) : (!row) -> !row {
  ^bb0(%e: f32):
    %y = math.cos %e : f32
    weft.yield %y : f32
  }
  return %a, %b : !row, !row
}

// CHECK-LABEL: func.func @identities
// CHECK-SAME:    (%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    return %[[X]]
func.func @identities(%x: !rows) -> !rows {
  %one = weft.constant 1.0 : f32 -> !real
  %zero = weft.constant 0.0 : f32 -> !rows
  %same = weft.map(%x, %one, %zero) : (!rows, !real, !rows) -> !rows {
  ^bb0(%e: f32, %a: f32, %b: f32):
    %scaled = arith.mulf %a, %e : f32
    %y = arith.addf %b, %scaled : f32
    weft.yield %y : f32
  }
  %positions = weft.iota : !positions
  %read = weft.gather %same[seq] at %positions : (!rows, !positions) -> !rows
  %there = weft.rename %read : (!rows) -> !copy
  %back = weft.rename %there : (!copy) -> !rows
  %all = weft.reduce max %back : (!rows) -> !rows
  return %all : !rows
}

// CHECK-LABEL: func.func @reads_of_positions_and_constants
// CHECK-SAME:    (%[[AT:[a-z0-9]+]]:
// CHECK-NEXT:    %[[TWO:.+]] = weft.constant 2.0
// CHECK-NEXT:    return %[[AT]], %[[TWO]]
func.func @reads_of_positions_and_constants(%at: !positions {weft.range = "width"})
    -> (!positions, !column) {
  %iota = weft.iota : !weft.tensor<i32, [width=3]>
  %two = weft.constant 2.0 : f32 -> !row
  %a = weft.gather %iota[width=3] at %at : (!weft.tensor<i32, [width=3]>, !positions) -> !positions
  %b = weft.gather %two[width=3] at %at : (!row, !positions) -> !column
  return %a, %b : !positions, !column
}

// CHECK-LABEL: func.func @a_constant_read_out_of_range_is_zero
// CHECK:         weft.gather {{.*}} or_zero
func.func @a_constant_read_out_of_range_is_zero() -> !column {
  %at = weft.iota : !positions
  %two = weft.constant 2.0 : f32 -> !row
  %read = weft.gather %two[width=3] at %at or_zero : (!row, !positions) -> !column
  return %read : !column
}

// CHECK-LABEL: func.func @division_by_a_fixed_size
// CHECK-NEXT:    weft.map(%{{[a-z0-9]+}})
// CHECK-NEXT:    ^bb0(%[[E:.+]]: f32):
// CHECK-NEXT:      %[[THREE:.+]] = arith.constant 3.0
// CHECK-NEXT:      %[[CUBE:.+]] = arith.mulf %[[E]], %[[E]]
// CHECK-NEXT:      arith.mulf %[[CUBE]], %[[E]]
// CHECK-NEXT:      arith.divf %{{.+}}, %[[THREE]]
// CHECK-NEXT:      weft.yield
func.func @division_by_a_fixed_size(%x: !row, %unused: !row) -> !row {
  %size = weft.size width=3 : !int
  %y = weft.map(%x, %unused, %size, %x) : (!row, !row, !int, !row) -> !row {
  ^bb0(%e: f32, %u: f32, %n: i32, %again: f32):
    %three = arith.sitofp %n : i32 to f32
    %cube = math.powf %again, %three : f32
    %y = arith.divf %cube, %three : f32
    weft.yield %y : f32
  }
  return %y : !row
}

// CHECK-LABEL: func.func @scores_are_scaled_by_a_reciprocal
// CHECK:         %[[FIFTH:.+]] = arith.constant 2.000000e-01
// CHECK-NEXT:    arith.mulf %{{.+}}, %[[FIFTH]]
func.func @scores_are_scaled_by_a_reciprocal(%x: !row) -> !row {
  %scores = weft.map(%x) : (!row) -> !row {
  ^bb0(%e: f32):
    %five = arith.constant 5.0 : f32
    %y = arith.divf %e, %five : f32
    weft.yield %y : f32
  }
  %weights = weft.softmax %scores over width=3 : (!row) -> !row
  return %weights : !row
}

// CHECK-LABEL: func.func @a_broadcast_is_never_computed_on
// CHECK-SAME:    (%[[X:[a-z0-9]+]]: {{.*}}, %[[BIAS:[a-z0-9]+]]:
// CHECK-NEXT:    %[[SMALL:.+]] = weft.map(%[[BIAS]]) {{.*}} -> !weft.tensor<f32, [width=3]>
// CHECK:           math.exp
// CHECK:         weft.map(%[[X]], %[[SMALL]])
func.func @a_broadcast_is_never_computed_on(%x: !rows, %bias: !row) -> !rows {
  %wide = weft.map(%bias) : (!row) -> !rows {
  ^bb0(%e: f32):
    weft.yield %e : f32
  }
  %grown = weft.map(%wide) : (!rows) -> !rows {
  ^bb0(%e: f32):
    %y = math.exp %e : f32
    weft.yield %y : f32
  }
  %sum = weft.map(%x, %grown) : (!rows, !rows) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %y = arith.addf %a, %b : f32
    weft.yield %y : f32
  }
  return %sum : !rows
}

// CHECK-LABEL: func.func @only_a_single_user_absorbs_a_map
// CHECK-SAME:    (%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    %[[SHARED:.+]] = weft.map(%[[X]])
// CHECK:           math.tanh
// CHECK:         weft.map(%[[SHARED]])
// CHECK-NOT:     weft.map
// CHECK:           math.erf
// CHECK-NEXT:      arith.mulf
// APART-LABEL: func.func @only_a_single_user_absorbs_a_map
// APART-COUNT-3: weft.map
// APART:         return
func.func @only_a_single_user_absorbs_a_map(%x: !rows) -> (!rows, !rows) {
  %shared = weft.map(%x) : (!rows) -> !rows {
  ^bb0(%e: f32):
    %y = math.tanh %e : f32
    weft.yield %y : f32
  }
  %gate = weft.map(%shared) : (!rows) -> !rows {
  ^bb0(%e: f32):
    %y = math.erf %e : f32
    weft.yield %y : f32
  }
  %gated = weft.map(%shared, %gate) : (!rows, !rows) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %y = arith.mulf %a, %b : f32
    weft.yield %y : f32
  }
  return %shared, %gated : !rows, !rows
}

// CHECK-LABEL: func.func @smaller_masks_merge_unless_they_read_positions
// CHECK-SAME:    %[[IDS:[a-z0-9]+]]: !weft.tensor<i32, [seq]>
// CHECK-NEXT:    %[[POSITIONS:.+]] = weft.iota
// CHECK-NEXT:    %[[EARLY:.+]] = weft.map(%[[POSITIONS]]) {{.*}} -> !weft.tensor<i1, [seq]>
// CHECK-NOT:     -> !weft.tensor<i1, [seq]>
// CHECK:         weft.map(%{{.+}}, %[[EARLY]], %[[IDS]])
func.func @smaller_masks_merge_unless_they_read_positions(%x: !rows, %ids: !positions) -> !rows {
  %positions = weft.iota : !positions
  %early = weft.map(%positions) : (!positions) -> !weft.tensor<i1, [seq]> {
  ^bb0(%p: i32):
    %limit = arith.constant 4 : i32
    %y = arith.cmpi slt, %p, %limit : i32
    weft.yield %y : i1
  }
  %real = weft.map(%ids) : (!positions) -> !weft.tensor<i1, [seq]> {
  ^bb0(%id: i32):
    %padding = arith.constant 0 : i32
    %y = arith.cmpi ne, %id, %padding : i32
    weft.yield %y : i1
  }
  %y = weft.map(%x, %early, %real) : (!rows, !weft.tensor<i1, [seq]>, !weft.tensor<i1, [seq]>) -> !rows {
  ^bb0(%e: f32, %a: i1, %b: i1):
    %zero = arith.constant 0.0 : f32
    %both = arith.andi %a, %b : i1
    %y = arith.select %both, %e, %zero : f32
    weft.yield %y : f32
  }
  return %y : !rows
}

// CHECK-LABEL: func.func @kernels_lose_what_is_unused
// CHECK-SAME:    (%[[X:[a-z0-9]+]]:
// CHECK-NEXT:    %[[SUM:.+]] = weft.kernel(%[[X]]) strip seq
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      weft.reduce sum
// CHECK-NEXT:      weft.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[SUM]], %[[SUM]], %[[X]]
func.func @kernels_lose_what_is_unused(%x: !rows, %other: !rows) -> (!column, !column, !rows) {
  %results:4 = weft.kernel(%other, %x, %x) strip seq
      : (!rows, !rows, !rows) -> (!column, !column, !column, !rows) {
  ^bb0(%a: !rows, %b: !rows, %c: !rows):
    %unused = weft.reduce max %a : (!rows) -> !column
    %first = weft.reduce sum %b : (!rows) -> !column
    %second = weft.reduce sum %c : (!rows) -> !column
    weft.yield %unused, %first, %second, %c : !column, !column, !column, !rows
  }
  return %results#1, %results#2, %results#3 : !column, !column, !rows
}
