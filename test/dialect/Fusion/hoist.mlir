// RUN: weft-opt %s --weft-check-preserved="pipeline=func.func(weft-pack),weft-hoist sizes=seq:3:0:5" \
// RUN:   | FileCheck %s

!rows = !weft.tensor<f32, [batch, seq, width=9]>
!expanded = !weft.tensor<f32, [batch, seq, inner=20]>
!weight = !weft.tensor<f32, [width=9, inner=20]>
!renamed = !weft.tensor<f32, [inner=20, width=9]>
!table = !weft.tensor<f32, [vocab=20, width=9]>

weft.dim seq
// CHECK:      weft.global parameter @w :
// CHECK-NEXT: weft.global derived @"packed/w" : !weft.tensor<f32, [width=9, inner=20], panel
// CHECK-NEXT: weft.global gradient
weft.global parameter @w : !weight
weft.global gradient @"gradient/w" of @w : !weight
weft.global parameter @table : !table

// CHECK-LABEL: func.func @inference.prepare()
// CHECK-NEXT:    %[[W:.+]] = weft.load @w
// CHECK-NEXT:    %[[PACKED:.+]] = weft.pack %[[W]]
// CHECK-NEXT:    weft.store @"packed/w", %[[PACKED]]
// CHECK-LABEL: func.func @inference(
// CHECK-SAME:    weft.prepare = @inference.prepare
// CHECK-NEXT:    %[[READY:.+]] = weft.load @"packed/w"
// CHECK-NEXT:    weft.contract %{{.+}}, %[[READY]]
func.func @inference(%x: !rows) -> !expanded {
  %w = weft.load @w : !weight
  %y = weft.contract %x, %w : (!rows, !weight) -> !expanded
  return %y : !expanded
}

// CHECK-LABEL: func.func @functions_share_a_packed_weight(
// CHECK-NEXT:    weft.load @"packed/w" :
func.func @functions_share_a_packed_weight(%x: !rows) -> !expanded {
  %w = weft.load @w : !weight
  %y = weft.contract %x, %w : (!rows, !weight) -> !expanded
  return %y : !expanded
}

// CHECK-LABEL: func.func @a_rename_moves_too.prepare()
// CHECK:         %[[RENAMED:.+]] = weft.rename
// CHECK-NEXT:    weft.pack %[[RENAMED]]
// CHECK-LABEL: func.func @a_rename_moves_too(
// CHECK-NEXT:    weft.load @"packed/table"
// CHECK-NEXT:    weft.contract
func.func @a_rename_moves_too(%x: !rows) -> !expanded {
  %table = weft.load @table : !table
  %w = weft.rename %table : (!table) -> !renamed
  %y = weft.contract %x, %w : (!rows, !renamed) -> !expanded
  return %y : !expanded
}

// CHECK-LABEL: func.func @training_packs_in_every_step(
// CHECK-NOT:     weft.prepare
// CHECK-NEXT:    %[[W:.+]] = weft.load @w
// CHECK-NEXT:    weft.pack %[[W]]
func.func @training_packs_in_every_step(%x: !rows) {
  %w = weft.load @w : !weight
  %y = weft.contract %x, %w : (!rows, !weight) -> !expanded
  %dw = weft.contract %x, %y : (!rows, !expanded) -> !weight
  weft.store @"gradient/w", %dw : !weight
  return
}

// CHECK-LABEL: func.func @an_input_is_packed_in_every_call(
// CHECK-NOT:     weft.prepare
// CHECK-NEXT:    weft.pack
func.func @an_input_is_packed_in_every_call(%x: !rows, %w: !weight) -> !expanded {
  %y = weft.contract %x, %w : (!rows, !weight) -> !expanded
  return %y : !expanded
}
