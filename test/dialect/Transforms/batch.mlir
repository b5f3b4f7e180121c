// RUN: weft-opt %s --weft-check-preserved="pipeline=weft-batch sizes=seq:3:0:5,past:0:2:1" | FileCheck %s
// RUN: weft-opt %s --weft-batch --weft-batch | FileCheck %s

!int = !weft.tensor<i32, []>
!real = !weft.tensor<f32, []>
!row = !weft.tensor<f32, [width=3]>
!rows = !weft.tensor<f32, [seq, width=3]>
!column = !weft.tensor<f32, [seq]>
!cache = !weft.tensor<f32, [past, width=3]>

weft.dim seq
weft.dim past
weft.dim tag=?
// CHECK: weft.global parameter @w : !weft.tensor<f32, [width=3]>
// CHECK: weft.global memory @cache : !weft.tensor<f32, [batch, past, width=3]>
weft.global parameter @w : !row
weft.global memory @cache : !cache

// CHECK-LABEL: func.func @work_on_weights_alone_is_shared
// CHECK-SAME:    !weft.tensor<f32, [batch, seq, width=3]>) -> (!weft.tensor<f32, [batch, seq]>, !weft.tensor<f32, [batch]>)
// CHECK:         %[[TOTAL:.+]] = weft.reduce sum {{.*}} -> !weft.tensor<f32, []>
// CHECK:         weft.contract {{.*}} -> !weft.tensor<f32, [batch, seq]>
// CHECK:         weft.map(%[[TOTAL]]) {{.*}} -> !weft.tensor<f32, [batch]>
func.func @work_on_weights_alone_is_shared(%x: !rows) -> (!column, !real) {
  %w = weft.load @w : !row
  %total = weft.reduce sum %w : (!row) -> !real
  %y = weft.contract %x, %w : (!rows, !row) -> !column
  return %y, %total : !column, !real
}

// CHECK-LABEL: func.func @per_example_dimensions
// CHECK:         weft.size seq : !weft.tensor<i32, [batch]>
// CHECK:         weft.size tag=? : !weft.tensor<i32, []>
// CHECK:         weft.constant {{.*}} -> !weft.tensor<f32, [batch, seq]>
func.func @per_example_dimensions(%x: !column) -> (!int, !int, !column) {
  %length = weft.size seq : !int
  %tags = weft.size tag=? : !int
  %ones = weft.constant 1.0 : f32 -> !column
  return %length, %tags, %ones : !int, !int, !column
}

// CHECK-LABEL: func.func @of_the_runtime_inputs_only_the_example_key
// CHECK-SAME:    !weft.tensor<i32, [batch]> {weft.source = "example_key"}
// CHECK-SAME:    !weft.tensor<i32, []> {weft.source = "step"}
func.func @of_the_runtime_inputs_only_the_example_key(%key: !int {weft.source = "example_key"},
    %step: !int {weft.source = "step"}) -> (!row, !int) {
  %draw = weft.random %key site 0 : (!int) -> !row
  return %draw, %step : !row, !int
}

// CHECK-LABEL: func.func @in_a_decode_loop_the_step_and_the_options_too
// CHECK-SAME:    !weft.tensor<i32, [batch]> {weft.source = "step"}
// CHECK-SAME:    !weft.tensor<i1, [batch]> {weft.source = "option"}
// CHECK-SAME:    !weft.tensor<i32, []> {weft.source = "position"}
func.func @in_a_decode_loop_the_step_and_the_options_too(%step: !int {weft.source = "step"},
    %stops: !weft.tensor<i1, []> {weft.source = "option"}, %label: !int {weft.source = "position"})
    -> (!int, !weft.tensor<i1, []> {weft.until}) {
  return %step, %stops : !int, !weft.tensor<i1, []>
}

// CHECK-LABEL: func.func @an_update_has_no_examples
// CHECK-NOT:     batch
// CHECK:         return %{{.+}} : !weft.tensor<f32, [width=3]>
func.func @an_update_has_no_examples(%seed: !int {weft.source = "seed_key"}) -> !row {
  %draw = weft.random %seed site 0 : (!int) -> !row
  weft.store @w, %draw : !row
  return %draw : !row
}

// CHECK-LABEL: func.func @memory_alone_batches_a_function
// CHECK-SAME:    -> !weft.tensor<f32, [batch, width=3]>
func.func @memory_alone_batches_a_function() -> !row {
  %cache = weft.load @cache : !cache
  %sum = weft.reduce sum %cache : (!cache) -> !row
  return %sum : !row
}

// CHECK-LABEL: func.func @through_a_kernel
// CHECK:         ^bb0(%{{.+}}: !weft.tensor<f32, [batch, seq, width=3]>, %{{.+}}: !weft.tensor<f32, [width=3]>):
// CHECK:           weft.yield %{{.+}} : !weft.tensor<f32, [batch, seq]>
func.func @through_a_kernel(%x: !rows) -> !column {
  %w = weft.load @w : !row
  %y = weft.kernel(%x, %w) strip seq : (!rows, !row) -> !column {
  ^bb0(%a: !rows, %b: !row):
    %product = weft.contract %a, %b : (!rows, !row) -> !column
    weft.yield %product : !column
  }
  return %y : !column
}
