// RUN: weft-opt %s --weft-evaluate=sizes=seq:2,edge:1 -o /dev/null | FileCheck %s --match-full-lines

!belief = !weft.tensor<f32, [seq, label=2]>
!allowed = !weft.tensor<i1, [seq, label=2]>
!ends = !weft.tensor<i32, [edge]>
!from = !weft.tensor<f32, [edge, label=2]>
!to = !weft.tensor<f32, [edge, label$1=2]>
!table = !weft.tensor<f32, [label=2, label$1=2]>
!score = !weft.tensor<f32, []>

weft.dim seq
weft.dim edge

// The beliefs are [0.5, 0.5] and, once masked, [0.25, 0]. The table times the second is
// [0.25, 0.75], and the first times the table is [2, 3], of which the 3 is not allowed.
// CHECK-LABEL: @one_edge
// CHECK-NEXT: #0 = [0.5, 0.5, 0.25, 0]
// CHECK-NEXT: #1 = [0.5]
// CHECK-NEXT: #2 = [0.25, 0.75, 2, 0]
func.func @one_edge(%q: !belief {weft.values = [0.5, 0.5, 0.25, 0.75]},
                    %allowed: !allowed {weft.values = [1, 1, 1, 0]},
                    %source: !ends {weft.values = [0]}, %target: !ends {weft.values = [1]},
                    %table: !table {weft.values = [1, 2, 3, 4]}) -> (!belief, !score, !belief) {
  %z = weft.variable "z" %q over label=2 where %allowed : (!belief, !allowed) -> !belief
  %from = weft.gather %z [seq] at %source : (!belief, !ends) -> !from
  %other = weft.gather %z [seq] at %target : (!belief, !ends) -> !from
  %to = weft.rename %other : (!from) -> !to
  %score = weft.factor %from, %to, %table : (!from, !to, !table) -> !score
  %logits = weft.message %z from %score : (!belief, !score) -> !belief
  return %z, %score, %logits : !belief, !score, !belief
}
