// RUN: weft-opt %s --weft-pack --weft-fuse --weft-schedule | FileCheck %s
// RUN: weft-opt %s --weft-pack="lanes=16 vectors=4" --weft-fuse \
// RUN:   --weft-schedule="lanes=16 registers=32 cache-bytes=1048576" \
// RUN:   | FileCheck %s --check-prefix=AVX512

!rows = !weft.tensor<f32, [batch, seq, width=1000]>
!column = !weft.tensor<f32, [batch, seq]>
!row = !weft.tensor<f32, [width=1000]>
!expanded = !weft.tensor<f32, [batch, seq, inner=4000]>
!weight = !weft.tensor<f32, [width=1000, inner=4000]>

weft.dim seq

// CHECK-LABEL:  func.func @a_product_is_cut_into_columns_then_rows
// CHECK-NEXT:     weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [<inner=4000: {{[0-9]+}}>]>
// CHECK:            weft.pack
// CHECK:          weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [<inner=4000: {{[0-9]+}}>, <seq: {{[0-9]+}}>], prefetch = {{[0-9]+}}>
// CHECK:            weft.contract {{.*}} {weft.register_tile = #weft.register_tile<rows = {{[2-7]}}, columns = 16, row = seq>}
// AVX512-LABEL: func.func @a_product_is_cut_into_columns_then_rows
// AVX512:           weft.contract {{.*}} {weft.register_tile = #weft.register_tile<rows = {{[2-7]}}, columns = 64, row = seq>}
// AVX512-LABEL: func.func @a_weight_gradient
func.func @a_product_is_cut_into_columns_then_rows(%x: !rows, %w: !weight) -> !expanded {
  %y = weft.contract %x, %w : (!rows, !weight) -> !expanded
  return %y : !expanded
}

// Its other tiles are parallel, so it needs no split-K.
// CHECK-LABEL: func.func @a_weight_gradient_also_cuts_its_terms
// CHECK-NEXT:    weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [<inner=4000: {{[0-9]+}}>, <width=1000: {{[0-9]+}}>, <seq: {{[0-9]+}}>], prefetch = {{[0-9]+}}>
// CHECK:           row = width=1000
func.func @a_weight_gradient_also_cuts_its_terms(%x: !rows, %dy: !expanded) -> !weight {
  %dw = weft.contract %x, %dy : (!rows, !expanded) -> !weight
  return %dw : !weight
}

!half = !weft.tensor<f32, [batch, seq, narrow=256]>
!other = !weft.tensor<f32, [batch, seq, slim=192]>
!small = !weft.tensor<f32, [narrow=256, slim=192]>

// Its two tiles alone would wait for the slower core.
// CHECK-LABEL: func.func @a_small_weight_gradient_has_parts_too
// CHECK-NEXT:    weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [{{.*}}<narrow=256: {{[0-9]+}}>, <seq: {{[0-9]+}}>], parts = 4
// AVX512-LABEL: func.func @a_small_weight_gradient
// AVX512:           weft.register_tile = #weft.register_tile<rows = 8, columns = 48
func.func @a_small_weight_gradient_has_parts_too(%x: !half, %dy: !other) -> !small {
  %dw = weft.contract %x, %dy : (!half, !other) -> !small
  return %dw : !small
}

!narrowing = !weft.tensor<f32, [inner=4000, width=1000]>

// CHECK-LABEL: func.func @a_deep_product_cuts_its_terms_and_leaves_its_maps
// CHECK:         <seq: {{[0-9]+}}>, <inner=4000: 768>]
// CHECK:           weft.contract
// CHECK-NEXT:      weft.yield
// CHECK:         weft.kernel
// CHECK:           math.tanh
// AVX512-LABEL: func.func @a_deep_product
// AVX512:         <inner=4000: 256>]
func.func @a_deep_product_cuts_its_terms_and_leaves_its_maps(%x: !expanded, %w: !narrowing) -> !rows {
  %y = weft.contract %x, %w : (!expanded, !narrowing) -> !rows
  %z = weft.map(%y) : (!rows) -> !rows {
  ^bb0(%element: f32):
    %bent = math.tanh %element : f32
    weft.yield %bent : f32
  }
  return %z : !rows
}

!vectors = !weft.tensor<f32, [batch, width=1000]>
!images = !weft.tensor<f32, [batch, inner=4000]>

// CHECK-LABEL: func.func @the_batch_can_be_the_rows
// CHECK:         <batch: {{[0-9]+}}>]
// CHECK:           weft.contract {{.*}} row = batch>}
func.func @the_batch_can_be_the_rows(%x: !vectors, %w: !weight) -> !images {
  %y = weft.contract %x, %w : (!vectors, !weight) -> !images
  return %y : !images
}

!image = !weft.tensor<f32, [inner=4000]>

// CHECK-LABEL: func.func @a_vector_is_one_row
// CHECK:         weft.contract {{.*}} {weft.register_tile = #weft.register_tile<rows = 1, columns = {{[0-9]+}}>}
func.func @a_vector_is_one_row(%x: !row, %w: !weight) -> !image {
  %y = weft.contract %x, %w : (!row, !weight) -> !image
  return %y : !image
}

// CHECK-LABEL: func.func @a_plain_kernel_takes_whole_rows
// CHECK-NEXT:    weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [<seq: {{[0-9]+}}>]>
func.func @a_plain_kernel_takes_whole_rows(%x: !rows) -> !column {
  %y = weft.reduce max %x : (!rows) -> !column
  return %y : !column
}

// CHECK-LABEL: func.func @a_sum_over_all_tiles_runs_in_parts
// CHECK-NEXT:    weft.kernel({{.*}}){{.*}}#weft.tiling<tiles = [<seq: {{[0-9]+}}>], parts = {{[0-9]+}}>
func.func @a_sum_over_all_tiles_runs_in_parts(%x: !rows) -> !row {
  %y = weft.reduce sum %x : (!rows) -> !row
  return %y : !row
}

// Tiles can only add into a result.
// CHECK-LABEL: func.func @a_maximum_is_not_cut_along_its_terms
// CHECK-NEXT:    weft.kernel
// CHECK-NOT:       #weft.dim<seq>
// CHECK:           weft.reduce max
func.func @a_maximum_is_not_cut_along_its_terms(%x: !rows) -> !vectors {
  %y = weft.reduce max %x : (!rows) -> !vectors
  return %y : !vectors
}
