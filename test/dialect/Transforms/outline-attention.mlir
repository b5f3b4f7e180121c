// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-outline-attention sizes=seq:3:1:5,key:4:0:3" \
// RUN:   --verify-diagnostics | FileCheck %s --implicit-check-not=weft.attention

!q = !weft.tensor<f32, [seq, head=2, depth=3]>
!k = !weft.tensor<f32, [key, head=2, depth=3]>
!scores = !weft.tensor<f32, [seq, key, head=2]>
!far = !weft.tensor<f32, [offset=9, head=2, depth=3]>
!byOffset = !weft.tensor<f32, [seq, offset=9, head=2]>
!near = !weft.tensor<f32, [relation=3, head=2, depth=3]>
!byRelation = !weft.tensor<f32, [seq, head=2, relation=3]>

weft.dim seq
weft.dim key

// CHECK-LABEL: func.func @pairwise_work_moves_inside
// CHECK-SAME:    (%[[Q:[a-z0-9]+]]: {{[^%]*}}%[[K:[a-z0-9]+]]: {{[^%]*}}%[[V:[a-z0-9]+]]: {{[^%]*}}%[[SEED:[a-z0-9]+]]:
// CHECK-NEXT:    weft.kernel(%[[Q]], %[[K]], %[[SEED]], %[[V]]) strip seq
// CHECK:           %[[SCORES:.+]] = weft.contract {{.*}} -> !weft.tensor<f32, [head=2, seq, key]>
// CHECK-COUNT-2:   weft.iota
// CHECK:           %[[VISIBLE:.+]] = weft.map{{.*}} -> !weft.tensor<i1, [seq, key]>
// CHECK:           %[[WEIGHTS:.+]] = weft.softmax %[[SCORES]] over key where %[[VISIBLE]]
// CHECK:           %[[KEEP:.+]] = weft.random {{.*}} -> !weft.tensor<f32, [head=2, seq, key]>
// CHECK:           %[[KEPT:.+]] = weft.map(%[[WEIGHTS]], %[[KEEP]])
// CHECK:           weft.contract %[[KEPT]]
func.func @pairwise_work_moves_inside(%q: !q, %k: !k, %v: !k, %seed: !weft.tensor<i32, []>) -> !q {
  %scores = weft.contract %q, %k : (!q, !k) -> !scores
  %i = weft.iota : !weft.tensor<i32, [seq]>
  %j = weft.iota : !weft.tensor<i32, [key]>
  %earlier = weft.map(%i, %j)
      : (!weft.tensor<i32, [seq]>, !weft.tensor<i32, [key]>) -> !weft.tensor<i1, [key, seq]> {
  ^bb0(%a: i32, %b: i32):
    %before = arith.cmpi slt, %b, %a : i32
    weft.yield %before : i1
  }
  %keep = weft.random %seed site 1 : (!weft.tensor<i32, []>) -> !scores
  %y = weft.attention %scores, %v over key where %earlier keep %keep
      : (!scores, !k, !weft.tensor<i1, [key, seq]>, !scores) -> !q
  return %y : !q
}

// CHECK-LABEL: func.func @a_long_table_goes_in_and_a_small_one_stays_out
// CHECK-NEXT:    %[[SMALL:.+]] = weft.contract {{.*}} -> !weft.tensor<f32, [seq, head=2, relation=3]>
// CHECK-NEXT:    weft.kernel({{.*}}%[[SMALL]]
// CHECK:           %[[LONG:.+]] = weft.contract {{.*}} -> !weft.tensor<f32, [head=2, seq, offset=9]>
// CHECK:           %[[BENT:.+]] = weft.map(%[[LONG]]) {{.*}} -> !weft.tensor<f32, [head=2, seq, offset=9]>
// CHECK:           weft.gather %[[BENT]] [offset=9]
func.func @a_long_table_goes_in_and_a_small_one_stays_out(
    %q: !q, %far: !far, %near: !near, %v: !k, %kinds: !weft.tensor<i32, [key]>) -> !q {
  %byOffset = weft.contract %q, %far : (!q, !far) -> !byOffset
  %bent = weft.map(%byOffset) : (!byOffset) -> !byOffset {
  ^bb0(%e: f32):
    %y = math.tanh %e : f32
    weft.yield %y : f32
  }
  %byRelation = weft.contract %q, %near : (!q, !near) -> !byRelation
  %a = weft.gather %bent[offset=9] at %kinds : (!byOffset, !weft.tensor<i32, [key]>) -> !scores
  %b = weft.gather %byRelation[relation=3] at %kinds : (!byRelation, !weft.tensor<i32, [key]>) -> !scores
  %y = weft.attention %a, %v over key keep %b : (!scores, !k, !scores) -> !q
  return %y : !q
}

// CHECK-LABEL: func.func @scores_with_another_user_are_computed_twice
// CHECK-SAME:    (%[[Q:[a-z0-9]+]]: {{[^%]*}}%[[K:[a-z0-9]+]]:
// CHECK-NEXT:    weft.contract
// CHECK-NEXT:    weft.kernel(%[[Q]], %[[K]]) strip seq
func.func @scores_with_another_user_are_computed_twice(%q: !q, %k: !k) -> (!q, !scores) {
  %scores = weft.contract %q, %k : (!q, !k) -> !scores
  %y = weft.attention %scores, %k over key : (!scores, !k) -> !q
  return %y, %scores : !q, !scores
}

// CHECK-LABEL: func.func @given_scores
// CHECK:         weft.kernel{{.*}} strip seq
// CHECK:           weft.softmax {{.*}} -> !weft.tensor<f32, [head=2, seq, key]>
func.func @given_scores(%scores: !scores, %v: !k) -> !q {
  // expected-remark @below {{attention reads a whole tensor over 'seq' and 'key' from memory}}
  %y = weft.attention %scores, %v over key : (!scores, !k) -> !q
  return %y : !q
}

// A query block cannot compute the rows of other blocks.
// CHECK-LABEL: func.func @scores_read_across_queries_stay_out
// CHECK-NEXT:    %[[SCORES:.+]] = weft.contract
// CHECK-NEXT:    weft.kernel(%[[SCORES]],
func.func @scores_read_across_queries_stay_out(%q: !q, %k: !k,
    %rows: !weft.tensor<i32, [seq]> {weft.range = "seq"}) -> !q {
  %scores = weft.contract %q, %k : (!q, !k) -> !scores
  %moved = weft.gather %scores[seq] at %rows : (!scores, !weft.tensor<i32, [seq]>) -> !scores
  // expected-remark @below {{reads a whole tensor}}
  %y = weft.attention %moved, %k over key : (!scores, !k) -> !q
  return %y : !q
}

// CHECK-LABEL: func.func @the_largest_fixed_query_dimension_is_the_strip
// CHECK:         weft.kernel{{.*}} strip slot=5
func.func @the_largest_fixed_query_dimension_is_the_strip(
    %q: !weft.tensor<f32, [group=2, slot=5, depth=3]>, %k: !weft.tensor<f32, [key, depth=3]>)
    -> !weft.tensor<f32, [group=2, slot=5, depth=3]> {
  %scores = weft.contract %q, %k
      : (!weft.tensor<f32, [group=2, slot=5, depth=3]>, !weft.tensor<f32, [key, depth=3]>)
      -> !weft.tensor<f32, [key, group=2, slot=5]>
  %y = weft.attention %scores, %k over key
      : (!weft.tensor<f32, [key, group=2, slot=5]>, !weft.tensor<f32, [key, depth=3]>)
      -> !weft.tensor<f32, [group=2, slot=5, depth=3]>
  return %y : !weft.tensor<f32, [group=2, slot=5, depth=3]>
}

// CHECK-LABEL: func.func @one_query_needs_no_kernel
// CHECK-NEXT:    weft.softmax
// CHECK-NEXT:    weft.contract
func.func @one_query_needs_no_kernel(%scores: !weft.tensor<f32, [key, head=2]>, %v: !k)
    -> !weft.tensor<f32, [head=2, depth=3]> {
  %y = weft.attention %scores, %v over key
      : (!weft.tensor<f32, [key, head=2]>, !k) -> !weft.tensor<f32, [head=2, depth=3]>
  return %y : !weft.tensor<f32, [head=2, depth=3]>
}
