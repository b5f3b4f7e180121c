// DEFINE: %{check} = weft-opt %s --weft-check-preserved
// RUN: %{check}="pipeline=weft-expand-memory sizes=seq:3:1:0:7:2,past:0:1:4:4:3,old:0:2:1:5:0" \
// RUN:   | FileCheck %s --implicit-check-not=weft.recall --implicit-check-not=weft.remember
// RUN: %{check}="pipeline=weft-batch,weft-expand-memory sizes=seq:3:1,past:0:4,old:2:0" -o /dev/null

!rows = !weft.tensor<f32, [seq, width=3]>
!turned = !weft.tensor<f32, [width=3, seq]>
!cache = !weft.tensor<f32, [past, width=3]>

// CHECK-DAG: #[[BOUNDED:.+]] = affine_map<(d0, d1) -> (d0 + d1, d0 + 2, 4)>
// CHECK-DAG: #[[ALL:.+]] = affine_map<(d0, d1) -> (d0 + d1)>
// CHECK-DAG: #[[REUSED:.+]] = affine_map<(d0, d1) -> (d0, d1, 2)>
// CHECK:      weft.dim old
// CHECK-NEXT: weft.dim past.next is #[[BOUNDED]] [past, seq] follows past
// CHECK-NEXT: weft.dim past.added is #[[REUSED]] [past.next, seq]
// CHECK-NEXT: weft.dim old.next is #[[ALL]] [old, seq] follows old
// CHECK-NEXT: weft.dim old.added is #{{.+}} [old.next, seq]
// CHECK-NEXT: weft.global
weft.dim width=3
weft.dim seq
weft.dim past
weft.dim old
weft.global memory @first : !cache
weft.global memory @second : !cache
weft.global memory @ids : !weft.tensor<i32, [old]>

// CHECK-LABEL: func.func @two_memories_share_one_dimension
// CHECK:         %[[OLD:.+]] = weft.load @first
// CHECK:         weft.store @first, %{{.+}} : !weft.tensor<f32, [past.added, width=3]>
// CHECK:         weft.store @second, %{{.+}} : !weft.tensor<f32, [past.added, width=3]>
// CHECK:         return %[[OLD]]
func.func @two_memories_share_one_dimension(%h: !rows, %turned: !turned) -> !cache {
  %old = weft.recall @first : !cache
  weft.remember @first, %h along seq reuse 2 limit 4 : !rows
  weft.remember @second, %turned along seq reuse 2 limit 4 : !turned
  return %old : !cache
}

// CHECK-LABEL: func.func @unbounded_integers
// CHECK-NOT:     weft.load
// CHECK:         weft.store @ids, %{{.+}} : !weft.tensor<i32, [old.added]>
func.func @unbounded_integers(%ids: !weft.tensor<i32, [seq]>) {
  weft.remember @ids, %ids along seq : !weft.tensor<i32, [seq]>
  return
}
