// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-expand-early sizes=seq:5:1:3,past:0:0:2,target:3:1:0" \
// RUN:   | FileCheck %s --implicit-check-not=weft.two_stream --implicit-check-not=weft.permutation_mask

!seq = !weft.tensor<i32, [seq]>
!key = !weft.tensor<i32, [key]>
!target = !weft.tensor<i32, [target]>
!mask = !weft.tensor<i1, [seq, key]>
!scores = !weft.tensor<f32, [seq, key]>
!targetScores = !weft.tensor<f32, [target, key]>
!values = !weft.tensor<f32, [key, depth=3]>
!content = !weft.tensor<f32, [seq, depth=3]>
!query = !weft.tensor<f32, [target, depth=3]>

weft.dim depth=3
weft.dim seq
weft.dim target
weft.dim past
weft.dim key is affine_map<(past, seq) -> (past + seq)> [past, seq]

// CHECK-LABEL: func.func @masks_compare_ranks
// CHECK-SAME:    (%[[RANKS:[a-z0-9]+]]:
// CHECK:         weft.gather %[[RANKS]] [seq] {{.*}} or_zero
// CHECK:         %[[KEY_RANKS:.+]] = weft.map{{.*}} -> !weft.tensor<i32, [key]>
// CHECK:           arith.constant -2147483648
// CHECK:         weft.map(%[[KEY_RANKS]], %[[RANKS]])
// CHECK:           arith.cmpi sle
// CHECK:         weft.map(%[[KEY_RANKS]], %[[RANKS]])
// CHECK:           arith.cmpi slt
func.func @masks_compare_ranks(%ranks: !seq) -> (!mask, !mask) {
  %content, %query = weft.permutation_mask %ranks from seq to key : (!seq) -> (!mask, !mask)
  return %content, %query : !mask, !mask
}

// CHECK-LABEL: func.func @the_query_mask_is_computed_at_the_targets
// CHECK-SAME:    (%[[RANKS:[a-z0-9]+]]: {{[^%]*}}%[[AT:[a-z0-9]+]]:
// CHECK:         weft.attention {{.*}} keep {{.*}}
// CHECK-NOT:     [seq, key]
// CHECK:         weft.gather %[[RANKS]] [seq] at %[[AT]]
// CHECK-NOT:     [seq, key]
// CHECK:         weft.attention {{.*}} -> !weft.tensor<f32, [target, depth=3]>
func.func @the_query_mask_is_computed_at_the_targets(
    %ranks: !seq, %at: !target {weft.range = "seq"}, %scores: !scores, %keep: !scores,
    %targetScores: !targetScores, %values: !values, %kinds: !key,
    %table: !weft.tensor<i1, [seq, depth=3]>) -> (!content, !query) {
  %content, %query = weft.permutation_mask %ranks from seq to key : (!seq) -> (!mask, !mask)
  %allowed = weft.gather %table[depth=3] at %kinds : (!weft.tensor<i1, [seq, depth=3]>, !key) -> !mask
  %narrower = weft.map(%query, %allowed) : (!mask, !mask) -> !mask {
  ^bb0(%a: i1, %b: i1):
    %both = arith.andi %a, %b : i1
    weft.yield %both : i1
  }
  %h, %g = weft.two_stream content(%scores where %content keep %keep)
      query(%targetScores where %narrower at %at) values %values from seq over key
      : (!scores, !targetScores, !values, !mask, !mask, !target, !scores) -> (!content, !query)
  return %h, %g : !content, !query
}

// CHECK-LABEL: func.func @a_given_mask_is_read_at_the_targets
// CHECK-SAME:    (%[[MASK:[a-z0-9]+]]: {{[^%]*}}%[[AT:[a-z0-9]+]]:
// CHECK-NEXT:    %[[ROWS:.+]] = weft.gather %[[MASK]] [seq] at %[[AT]]
// CHECK-NEXT:    weft.attention {{.*}} where %[[ROWS]]
// CHECK-NEXT:    return
func.func @a_given_mask_is_read_at_the_targets(%mask: !mask, %at: !target {weft.range = "seq"},
    %scores: !scores, %targetScores: !targetScores, %values: !values) -> !query {
  %h, %g = weft.two_stream content(%scores where %mask) query(%targetScores where %mask at %at)
      values %values from seq over key
      : (!scores, !targetScores, !values, !mask, !mask, !target) -> (!content, !query)
  return %g : !query
}
