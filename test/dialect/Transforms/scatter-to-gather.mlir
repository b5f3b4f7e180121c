// DEFINE: %{check} = weft-opt %s --weft-check-preserved
// RUN: %{check}="pipeline=weft-scatter-to-gather sizes=seq:3:1:5,key:4:0:7,offset:6:2:3" | FileCheck %s
// RUN: %{check}="pipeline=weft-batch,weft-scatter-to-gather sizes=seq:3:0,key:4:2,offset:6:2" -o /dev/null

!seq = !weft.tensor<i32, [seq]>
!key = !weft.tensor<i32, [key]>
!pairs = !weft.tensor<i32, [seq, key]>
!scores = !weft.tensor<f32, [head=2, seq, key]>
!byOffset = !weft.tensor<f32, [seq, head=2, offset]>
!column = !weft.tensor<f32, [seq]>

weft.dim seq
weft.dim key
weft.dim offset

// CHECK-LABEL: func.func @relative_shift
// CHECK-NOT:     weft.scatter_add
// CHECK:         %[[SHIFTED:.+]] = weft.gather %{{.+}} [key] {{.*}} or_zero {{.*}} -> !weft.tensor<f32, [seq, head=2, offset]>
// CHECK:         %[[ALL:.+]] = weft.gather {{.*}} -> !weft.tensor<f32, [head=2, seq, offset]>
// CHECK-NEXT:    %[[SUM:.+]] = weft.reduce sum %[[ALL]]
// CHECK-NEXT:    return %[[SHIFTED]], %[[SUM]]
func.func @relative_shift(%g: !scores, %at: !seq) -> (!byOffset, !weft.tensor<f32, [offset]>) {
  %key = weft.iota : !key
  %index = weft.map(%at, %key) : (!seq, !key) -> !pairs {
  ^bb0(%i: i32, %j: i32):
    %two = arith.constant 2 : i32
    %twice = arith.muli %two, %j : i32
    %square = arith.muli %i, %i : i32
    %ahead = arith.addi %square, %j : i32
    %distance = arith.subi %ahead, %twice : i32
    weft.yield %distance : i32
  }
  %byQuery = weft.scatter_add %g[offset] at %index : (!scores, !pairs) -> !byOffset
  %overall = weft.scatter_add %g[offset] at %index : (!scores, !pairs) -> !weft.tensor<f32, [offset]>
  return %byQuery, %overall : !byOffset, !weft.tensor<f32, [offset]>
}

// CHECK-LABEL: func.func @shift_along_the_same_dimension
// CHECK-NOT:     weft.scatter_add
// CHECK:         weft.gather %{{.+}} [seq] {{.*}} or_zero
func.func @shift_along_the_same_dimension(%g: !column) -> !column {
  %i = weft.iota : !seq
  %next = weft.map(%i) : (!seq) -> !seq {
  ^bb0(%p: i32):
    %one = arith.constant 1 : i32
    %q = arith.addi %p, %one : i32
    weft.yield %q : i32
  }
  %y = weft.scatter_add %g[seq] at %next : (!column, !seq) -> !column
  return %y : !column
}

// CHECK-LABEL: func.func @strides_and_clamps_stay
// CHECK-COUNT-2: weft.scatter_add
// CHECK-NEXT:    return
func.func @strides_and_clamps_stay(%g: !column) -> (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>) {
  %i = weft.iota : !seq
  %strided = weft.map(%i) : (!seq) -> !seq {
  ^bb0(%p: i32):
    %q = arith.addi %p, %p : i32
    weft.yield %q : i32
  }
  %clamped = weft.map(%i) : (!seq) -> !seq {
  ^bb0(%p: i32):
    %two = arith.constant 2 : i32
    %q = arith.minsi %p, %two : i32
    weft.yield %q : i32
  }
  %a = weft.scatter_add %g[key] at %strided : (!column, !seq) -> !weft.tensor<f32, [key]>
  %b = weft.scatter_add %g[key] at %clamped : (!column, !seq) -> !weft.tensor<f32, [key]>
  return %a, %b : !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>
}

// CHECK-LABEL: func.func @no_sum_is_a_select
// CHECK-NOT:     weft.scatter_add
// CHECK:         %[[HOT:.+]] = weft.map{{.*}} -> !weft.tensor<f32, [seq, vocab=11, key]>
// CHECK:         return %[[HOT]]
func.func @no_sum_is_a_select(%g: !column, %word: !seq, %place: !seq)
    -> !weft.tensor<f32, [seq, vocab=11, key]> {
  %y = weft.scatter_add %g[vocab=11, key] at %word, %place
      : (!column, !seq, !seq) -> !weft.tensor<f32, [seq, vocab=11, key]>
  return %y : !weft.tensor<f32, [seq, vocab=11, key]>
}

// CHECK-LABEL: func.func @a_small_table_is_a_select_and_a_sum
// CHECK:         %[[SPREAD:.+]] = weft.map{{.*}} -> !weft.tensor<f32, [head=2, seq, relation=2, key]>
// CHECK:         weft.reduce sum %[[SPREAD]]
func.func @a_small_table_is_a_select_and_a_sum(%g: !scores, %relation: !pairs)
    -> !weft.tensor<f32, [seq, head=2, relation=2]> {
  %y = weft.scatter_add %g[relation=2] at %relation
      : (!scores, !pairs) -> !weft.tensor<f32, [seq, head=2, relation=2]>
  return %y : !weft.tensor<f32, [seq, head=2, relation=2]>
}

// CHECK-LABEL: func.func @an_embedding_stays
// CHECK-NEXT:    weft.scatter_add
func.func @an_embedding_stays(%g: !column, %word: !seq) -> !weft.tensor<f32, [vocab=11]> {
  %y = weft.scatter_add %g[vocab=11] at %word : (!column, !seq) -> !weft.tensor<f32, [vocab=11]>
  return %y : !weft.tensor<f32, [vocab=11]>
}

// CHECK-LABEL: func.func @a_shift_of_a_grid_is_two_gathers
// CHECK-NOT:     weft.scatter_add
// CHECK-COUNT-2: weft.gather
// CHECK-NOT:     weft.scatter_add
// CHECK:         return
func.func @a_shift_of_a_grid_is_two_gathers(%g: !weft.tensor<f32, [seq, tag$1=3]>)
    -> !weft.tensor<f32, [key, tag=3]> {
  %positions = weft.iota : !seq
  %next = weft.map(%positions) : (!seq) -> !seq {
  ^bb0(%at: i32):
    %one = arith.constant 1 : i32
    %r = arith.addi %at, %one : i32
    weft.yield %r : i32
  }
  %tags = weft.iota : !weft.tensor<i32, [tag$1=3]>
  %y = weft.scatter_add %g[key, tag=3] at %next, %tags
      : (!weft.tensor<f32, [seq, tag$1=3]>, !seq, !weft.tensor<i32, [tag$1=3]>)
      -> !weft.tensor<f32, [key, tag=3]>
  return %y : !weft.tensor<f32, [key, tag=3]>
}
