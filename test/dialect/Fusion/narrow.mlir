// RUN: weft-opt %s --split-input-file --verify-diagnostics --weft-narrow | FileCheck %s

!rows = !weft.tensor<f32, [batch, seq, width=70]>
!out = !weft.tensor<f32, [batch, seq, inner=20]>
!weight = !weft.tensor<f32, [width=70, inner=20]>

weft.dim seq
weft.global parameter @balance : !weft.tensor<f32, [width=70]>
// CHECK: weft.global parameter @w : !weft.tensor<f32, [width=70, inner=20], i4 along [-2]>{{$}}
weft.global parameter @w {weft.stored = #weft.storage<i4 along [-2]>, weft.balance = @balance} : !weight
weft.global parameter @v {weft.stored = #weft.storage<i8 along [-2]>, weft.balance = @balance} : !weight
weft.global parameter @h {weft.stored = #weft.storage<f16>} : !weight

// CHECK-LABEL: func.func @matmuls_share_their_bytes
// CHECK:         %[[BALANCE:.+]] = weft.load @balance
// CHECK:         %[[BALANCED:.+]] = weft.map(%arg0, %[[BALANCE]])
// CHECK:         %[[BYTES:.+]] = weft.quantize %[[BALANCED]] {{.*}} i8 blockwise along [-1]>
// CHECK-NOT:     weft.quantize
// CHECK-COUNT-2: weft.contract %[[BYTES]],
func.func @matmuls_share_their_bytes(%x: !rows) -> (!out, !out) {
  %w = weft.load @w : !weight
  %v = weft.load @v : !weight
  %y = weft.contract %x, %w : (!rows, !weight) -> !out
  %z = weft.contract %x, %v : (!rows, !weight) -> !out
  return %y, %z : !out, !out
}

// CHECK-LABEL: func.func @a_sum_across_rows_is_in_reals
// CHECK-NOT:     weft.quantize
// CHECK:         %[[W:.+]] = weft.load @w
// CHECK:         %[[SUMS:.+]] = weft.contract %arg0, %[[W]]
// CHECK:         weft.map(%[[SUMS]],
func.func @a_sum_across_rows_is_in_reals(%y: !out) -> !rows {
  %w = weft.load @w : !weight
  %x = weft.contract %y, %w : (!out, !weight) -> !rows
  return %x : !rows
}

// CHECK-LABEL: func.func @halves_meet_reals
// CHECK-NEXT:    %[[H:.+]] = weft.load @h : {{.*}}, f16>
// CHECK-NEXT:    weft.contract %arg0, %[[H]]
func.func @halves_meet_reals(%x: !rows) -> !out {
  %h = weft.load @h : !weight
  %y = weft.contract %x, %h : (!rows, !weight) -> !out
  return %y : !out
}

// -----

!weight = !weft.tensor<f32, [width=70, inner=20]>
weft.global parameter @w {weft.stored = #weft.storage<i8 along [-2]>} : !weight

func.func @stores(%new: !weight) {
  // expected-error @+1 {{cannot change 'w', which is quantised}}
  weft.store @w, %new : !weight
  return
}

// -----

func.func @reals(%x: !weft.tensor<f32, [width=70]>) {
  // expected-error @+1 {{expected a result in blockwise i8 along its last dimensions}}
  %y = weft.quantize %x : (!weft.tensor<f32, [width=70]>) -> !weft.tensor<f32, [width=70]>
  return
}
