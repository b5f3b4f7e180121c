// RUN: weft-opt %s --weft-evaluate=sizes=past:2:0,seq:3:1 -o /dev/null \
// RUN:   | FileCheck %s --match-full-lines

!memory = !weft.tensor<f32, [past, width=2]>
!rows = !weft.tensor<f32, [width=2, seq]>

weft.global memory @cache {weft.values = [1, -1, 2, -2]} : !memory
weft.global memory @batched {weft.values = [1, 2]} : !weft.tensor<f32, [batch, past]>

// CHECK-LABEL: @keeps_everything
// CHECK-NEXT: #0 = [1, -1, 2, -2] []
// CHECK-NEXT: @cache = [1, -1, 2, -2, 3, -3, 4, -4, 5, -5] [6, -6]
func.func @keeps_everything(%rows: !rows {weft.values = [3, 4, 5, -3, -4, -5, 6, -6]}) -> !memory {
  weft.remember @cache, %rows along seq : !rows
  %before = weft.recall @cache : !memory
  return %before : !memory
}

// CHECK-LABEL: @reuses_the_start_and_keeps_the_end
// CHECK-NEXT: @cache = [2, -2, 3, -3, 4, -4] [6, -6]
func.func @reuses_the_start_and_keeps_the_end(
    %rows: !rows {weft.values = [3, 4, 5, -3, -4, -5, 6, -6]}) {
  weft.remember @cache, %rows along seq reuse 2 limit 3 : !rows
  return
}

// CHECK-LABEL: @in_a_batch
// CHECK-NEXT: @batched = [2, 3] [6]
func.func @in_a_batch(%rows: !weft.tensor<f32, [batch, seq]> {weft.values = [3, 4, 5, 6]}) {
  weft.remember @batched, %rows along seq reuse 1 limit 2 : !weft.tensor<f32, [batch, seq]>
  return
}
