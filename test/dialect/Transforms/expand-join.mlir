// DEFINE: %{check} = weft-opt %s --weft-check-preserved
// RUN: %{check}="pipeline=weft-expand-early sizes=past:0:3:2,seq:3:0:5" | FileCheck %s --implicit-check-not=weft.join
// RUN: %{check}="pipeline=weft-batch,weft-expand-early sizes=past:0:3,seq:3:1" -o /dev/null

!past = !weft.tensor<f32, [past, width=3]>
!seq = !weft.tensor<f32, [width=3, seq]>
!key = !weft.tensor<f32, [key, width=3]>

weft.dim width=3
weft.dim past
weft.dim seq
weft.dim key is affine_map<(past, seq) -> (past + seq)> [past, seq]
weft.dim all is affine_map<(past, seq) -> (past + seq + 3)> [past, seq]

// CHECK-LABEL: func.func @pieces_are_gathered_and_added
// CHECK:         %[[KEY:.+]] = weft.iota
// CHECK:         %[[OLD:.+]] = weft.gather %{{.+}} [past] at %[[KEY]] or_zero
// CHECK:         %[[PAST:.+]] = weft.size past
// CHECK:         %[[TOKEN:.+]] = weft.map(%[[KEY]], %[[PAST]])
// CHECK:         %[[NEW:.+]] = weft.gather %{{.+}} [seq] at %[[TOKEN]] or_zero
// CHECK:         weft.map(%[[OLD]], %[[NEW]])
// CHECK:           arith.addf
func.func @pieces_are_gathered_and_added(%old: !past, %new: !seq) -> !key {
  %both = weft.join key of [past, seq] %old, %new : (!past, !seq) -> !key
  return %both : !key
}

// CHECK-LABEL: func.func @a_broadcast_piece_is_selected
// CHECK:         arith.select
func.func @a_broadcast_piece_is_selected(%a: !weft.tensor<i32, [past]>, %b: !weft.tensor<i32, [seq]>)
    -> !weft.tensor<i32, [all]> {
  %seven = weft.constant 7 : i32 -> !weft.tensor<i32, []>
  %all = weft.join all of [past, width=3, seq] %a, %seven, %b
      : (!weft.tensor<i32, [past]>, !weft.tensor<i32, []>, !weft.tensor<i32, [seq]>) -> !weft.tensor<i32, [all]>
  return %all : !weft.tensor<i32, [all]>
}

// CHECK-LABEL: func.func @booleans
// CHECK:         arith.ori
func.func @booleans(%new: !weft.tensor<i1, [seq]>) -> !weft.tensor<i1, [key]> {
  %true = weft.constant true -> !weft.tensor<i1, []>
  %both = weft.join key of [past, seq] %true, %new
      : (!weft.tensor<i1, []>, !weft.tensor<i1, [seq]>) -> !weft.tensor<i1, [key]>
  return %both : !weft.tensor<i1, [key]>
}
