// RUN: weft-opt %s --weft-assign-slots | FileCheck %s
// RUN: weft-opt %s --weft-assign-slots=arena | FileCheck %s --check-prefix=ARENA

!rows = !weft.tensor<f32, [batch, seq, width=8]>
!few = !weft.tensor<f32, [batch, rare, width=8]>
!list = !weft.tensor<i32, [batch, seq]>
!mask = !weft.tensor<i1, [batch, seq]>
#once = #weft.tiling<>

// CHECK-LABEL: func.func @a_slot_is_vacant_after_its_last_use
// CHECK:         host.alloc slot 0
// CHECK:         host.alloc slot 1
// CHECK:         host.alloc slot 0
// CHECK:         host.alloc slot 2 : !weft.tensor<f32, []>
// ARENA-LABEL: func.func @a_slot_is_vacant_after_its_last_use
// ARENA:         host.alloc slot 0
// ARENA:         host.alloc slot 1
// ARENA:         host.alloc slot 2 : !weft.tensor<f32, [batch, seq, width=8]>
func.func @a_slot_is_vacant_after_its_last_use() {
  %a = host.alloc : !rows
  %b = host.alloc : !rows
  host.launch "k"(%a) into (%b) {origin = "", sizes = [], tiling = #once} : (!rows) -> !rows
  %c = host.alloc : !rows
  host.launch "k"(%b) into (%c) {origin = "", sizes = [], tiling = #once} : (!rows) -> !rows
  %far_smaller = host.alloc : !weft.tensor<f32, []>
  return
}

// CHECK-LABEL: func.func @what_a_loop_reads_outlives_it
// CHECK:         host.alloc slot 0
// CHECK:         scf.while
// CHECK:           host.alloc slot 1
// CHECK:           host.alloc slot 1
// CHECK:         host.alloc slot 0
func.func @what_a_loop_reads_outlives_it(%more: i1) {
  %a = host.alloc : !rows
  scf.while : () -> () {
    host.launch "k"() into (%a) {origin = "", sizes = [], tiling = #once} : () -> !rows
    %b = host.alloc : !rows
    %c = host.alloc : !rows
    scf.condition(%more)
  } do {
    scf.yield
  }
  %d = host.alloc : !rows
  return
}

// Growing the slot of %a for %b would lose %a, which is still needed at the second subset.
// CHECK-LABEL: func.func @a_computed_slot_grows_only_while_vacant
// CHECK:         host.alloc after %{{.+}} slot [[A:[0-9]]]
// CHECK:         host.subset other
// CHECK-NOT:     slot [[A]]
// CHECK:         host.subset third
// CHECK:         host.alloc after %{{.+}} slot [[A]]
func.func @a_computed_slot_grows_only_while_vacant() {
  %chosen = host.bind input 0
  %members = host.alloc : !list
  %places = host.alloc : !list
  %first = host.subset rare of %chosen into %members, %places : !mask
  %a = host.alloc after %first : !few
  %second = host.subset other of %chosen into %members, %places : !mask
  host.launch "k"() into (%a) {origin = "", sizes = [], tiling = #once} : () -> !few
  %b = host.alloc after %second : !few
  %third = host.subset third of %chosen into %members, %places : !mask
  %c = host.alloc after %third : !few
  return
}
