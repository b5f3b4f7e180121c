// RUN: weft-opt %s --weft-to-linalg > %t
// RUN: FileCheck %s --implicit-check-not=weft. --implicit-check-not=unrealized < %t
// RUN: mlir-opt %t -o /dev/null

// CHECK-DAG: #[[$FIRST:.+]] = affine_map<(d0, d1) -> (d0)>
// CHECK-DAG: #[[$SECOND:.+]] = affine_map<(d0, d1) -> (d1)>
// CHECK-DAG: #[[$SAME:.+]] = affine_map<(d0, d1) -> (d0, d1)>
// CHECK-DAG: #[[$SWAPPED:.+]] = affine_map<(d0, d1) -> (d1, d0)>
// CHECK-DAG: #[[$LHS:.+]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-DAG: #[[$RHS:.+]] = affine_map<(d0, d1, d2) -> (d2, d1)>
// CHECK-DAG: #[[$OUT:.+]] = affine_map<(d0, d1, d2) -> (d0, d1)>
weft.dim seq
weft.dim width=4
weft.dim inner=8
!rows = !weft.tensor<f32, [seq, width=4]>
!reals = !weft.tensor<f32, [seq]>
!ints = !weft.tensor<i32, [seq]>
!bools = !weft.tensor<i1, [seq]>

// CHECK-LABEL: func.func @constant(
// CHECK-DAG:     %[[SEQ:.+]] = tensor.dim %arg0
// CHECK-DAG:     %[[HALF:.+]] = arith.constant 5.000000e-01
// CHECK:         %[[EMPTY:.+]] = tensor.empty(%[[SEQ]]) : tensor<?x4xf32>
// CHECK:         linalg.fill ins(%[[HALF]] : f32) outs(%[[EMPTY]]
func.func @constant(%x: !reals) -> !rows {
  %half = weft.constant 0.5 : f32 -> !rows
  return %half : !rows
}

// CHECK-LABEL: func.func @literal(
// CHECK:         %[[SEVEN:.+]] = arith.constant 7 : i32
// CHECK:         linalg.fill ins(%[[SEVEN]] : i32) {{.*}} -> tensor<i32>
func.func @literal() -> !weft.tensor<i32, []> {
  %site = weft.literal 7 : !weft.tensor<i32, []>
  return %site : !weft.tensor<i32, []>
}

// CHECK-LABEL: func.func @iota(
// CHECK:         %[[POSITION:.+]] = linalg.index 1
// CHECK:         arith.index_cast %[[POSITION]] : index to i32
func.func @iota() -> !weft.tensor<i32, [inner=8, width=4]> {
  %positions = weft.iota : !weft.tensor<i32, [inner=8, width=4]>
  return %positions : !weft.tensor<i32, [inner=8, width=4]>
}

// CHECK-LABEL: func.func @size(
// CHECK:         %[[SEQ:.+]] = tensor.dim %arg0
// CHECK:         %[[LENGTH:.+]] = arith.index_cast %[[SEQ]]
// CHECK:         linalg.fill ins(%[[LENGTH]] : i32)
func.func @size(%x: !reals) -> !weft.tensor<i32, []> {
  %length = weft.size seq : !weft.tensor<i32, []>
  return %length : !weft.tensor<i32, []>
}

// CHECK-LABEL: func.func @map_broadcasts_and_transposes(
// CHECK:         indexing_maps = [#[[$SWAPPED]], #[[$FIRST]], #[[$SAME]]], iterator_types = ["parallel", "parallel"]
// CHECK:         arith.subf
// CHECK:         -> tensor<4x?xf32>
func.func @map_broadcasts_and_transposes(%x: !rows, %bias: !weft.tensor<f32, [width=4]>)
    -> !weft.tensor<f32, [width=4, seq]> {
  %y = weft.map(%x, %bias) : (!rows, !weft.tensor<f32, [width=4]>)
      -> !weft.tensor<f32, [width=4, seq]> {
  ^bb0(%a: f32, %b: f32):
    %difference = arith.subf %a, %b : f32
    weft.yield %difference : f32
  }
  return %y : !weft.tensor<f32, [width=4, seq]>
}

// Only a divisor that may be 0 or -1 is guarded.
// CHECK-LABEL: func.func @map_never_divides_by_zero(
// CHECK:         ^bb0(%[[A:[a-z_0-9]+]]: i32, %[[B:[a-z_0-9]+]]: i32,
// CHECK:         %[[HALF:.+]] = arith.floordivsi %[[A]], %c2
// CHECK:         %[[SAFE:.+]] = arith.select {{.*}}, %[[B]]
// CHECK:         arith.floordivsi %[[HALF]], %[[SAFE]]
func.func @map_never_divides_by_zero(%x: !ints, %y: !ints) -> !ints {
  %z = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %two = arith.constant 2 : i32
    %half = arith.floordivsi %a, %two : i32
    %quotient = arith.floordivsi %half, %b : i32
    weft.yield %quotient : i32
  }
  return %z : !ints
}

// CHECK-LABEL: func.func @map_shifts_by_any_count(
// CHECK:         %[[SHIFTED:.+]] = arith.shrui
// CHECK:         %[[FITS:.+]] = arith.cmpi ule, %{{.+}}, %c31
// CHECK:         arith.select %[[FITS]], %[[SHIFTED]], %c0
func.func @map_shifts_by_any_count(%x: !ints, %y: !ints) -> !ints {
  %z = weft.map(%x, %y) : (!ints, !ints) -> !ints {
  ^bb0(%a: i32, %b: i32):
    %shifted = arith.shrui %a, %b : i32
    weft.yield %shifted : i32
  }
  return %z : !ints
}

// CHECK-LABEL: func.func @reduce_sum(
// CHECK:         indexing_maps = [#[[$SWAPPED]], #[[$FIRST]]], iterator_types = ["parallel", "reduction"]
// CHECK:         arith.addf
func.func @reduce_sum(%x: !rows) -> !weft.tensor<f32, [width=4]> {
  %y = weft.reduce sum %x : (!rows) -> !weft.tensor<f32, [width=4]>
  return %y : !weft.tensor<f32, [width=4]>
}

// CHECK-LABEL: func.func @reduce_max_of_nothing_is_finite(
// CHECK-DAG:     %[[INFINITE:.+]] = arith.constant 0xFF800000
// CHECK-DAG:     %[[FINITE:.+]] = arith.constant -3.40282347E+38
// CHECK:         %[[INITIAL:.+]] = arith.select %{{.+}}, %[[FINITE]], %[[INFINITE]]
// CHECK:         linalg.fill ins(%[[INITIAL]]
// CHECK:         arith.maximumf
func.func @reduce_max_of_nothing_is_finite(%x: !reals) -> !weft.tensor<f32, []> {
  %y = weft.reduce max %x : (!reals) -> !weft.tensor<f32, []>
  return %y : !weft.tensor<f32, []>
}

// CHECK-LABEL: func.func @reduce_truths(
// CHECK:         linalg.fill ins(%true
// CHECK:         arith.andi
func.func @reduce_truths(%x: !bools) -> !weft.tensor<i1, []> {
  %y = weft.reduce min %x : (!bools) -> !weft.tensor<i1, []>
  return %y : !weft.tensor<i1, []>
}

// CHECK-LABEL: func.func @contract(
// CHECK:         indexing_maps = [#[[$LHS]], #[[$RHS]], #[[$OUT]]], iterator_types = ["parallel", "parallel", "reduction"]
// CHECK:         arith.mulf
// CHECK:         arith.addf
func.func @contract(%x: !rows, %w: !weft.tensor<f32, [width=4, inner=8]>)
    -> !weft.tensor<f32, [seq, inner=8]> {
  %y = weft.contract %x, %w : (!rows, !weft.tensor<f32, [width=4, inner=8]>)
      -> !weft.tensor<f32, [seq, inner=8]>
  return %y : !weft.tensor<f32, [seq, inner=8]>
}

// CHECK-LABEL: func.func @gather(
// CHECK-NOT:     scf.if
// CHECK:         %[[ROW:.+]] = arith.index_cast %in
// CHECK:         %[[COLUMN:.+]] = linalg.index 1
// CHECK:         tensor.extract %arg0[%[[ROW]], %[[COLUMN]]]
func.func @gather(%table: !weft.tensor<f32, [inner=8, width=4]>, %at: !ints) -> !rows {
  %y = weft.gather %table [inner=8] at %at : (!weft.tensor<f32, [inner=8, width=4]>, !ints) -> !rows
  return %y : !rows
}

// CHECK-LABEL: func.func @gather_or_zero(
// CHECK:         %[[INSIDE:.+]] = arith.cmpi ult
// CHECK:         scf.if %[[INSIDE]]
// CHECK:           tensor.extract %arg0
// CHECK:         else
func.func @gather_or_zero(%x: !reals, %at: !ints) -> !reals {
  %y = weft.gather %x [seq] at %at or_zero : (!reals, !ints) -> !reals
  return %y : !reals
}

// The result and the updates both have `seq`, which is two loops.
// CHECK-LABEL: func.func @scatter_add(
// CHECK:         indexing_maps = [#[[$SECOND]], #[[$SECOND]], #[[$FIRST]]], iterator_types = ["parallel", "reduction"]
// CHECK:         linalg.index 0
// CHECK:         %[[HERE:.+]] = arith.cmpi eq
// CHECK:         arith.select %[[HERE]]
func.func @scatter_add(%x: !reals, %at: !ints) -> !reals {
  %y = weft.scatter_add %x [seq] at %at : (!reals, !ints) -> !reals
  return %y : !reals
}

// CHECK-LABEL: func.func @rename(
// CHECK-NEXT:    return %arg0
func.func @rename(%x: !reals) -> !weft.tensor<f32, [seq$1]> {
  %y = weft.rename %x : (!reals) -> !weft.tensor<f32, [seq$1]>
  return %y : !weft.tensor<f32, [seq$1]>
}

// CHECK-LABEL: func.func @kernel(
// CHECK:         %[[SUM:.+]] = linalg.generic {{.*}} ins(%arg0
// CHECK:         return %[[SUM]]
func.func @kernel(%x: !reals) -> !weft.tensor<f32, []> {
  %y = weft.kernel(%x) : (!reals) -> !weft.tensor<f32, []> {
  ^bb0(%in: !reals):
    %sum = weft.reduce sum %in : (!reals) -> !weft.tensor<f32, []>
    weft.yield %sum : !weft.tensor<f32, []>
  }
  return %y : !weft.tensor<f32, []>
}
