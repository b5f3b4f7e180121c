// DEFINE: %{check} = weft-opt %s --weft-check-preserved
// RUN: %{check}="pipeline=weft-batch,weft-expand-late tolerance=0 sizes=seq:3:0:5" \
// RUN:   | FileCheck %s --implicit-check-not=weft.random
// RUN: %{check}="pipeline=weft-expand-late,weft-simplify tolerance=0" | FileCheck %s --check-prefix=MERGED

!int = !weft.tensor<i32, []>
!rows = !weft.tensor<f32, [seq, width=7]>
!pairs = !weft.tensor<f32, [head=3, seq, seq$1]>
!table = !weft.tensor<f32, [tag=?, width=7]>

weft.dim seq
weft.dim tag=?

// CHECK-LABEL: func.func @rows_then_columns
// CHECK-SAME:    (%[[KEY:[a-z0-9]+]]:
// CHECK-NEXT:    %[[SITE:.+]] = weft.literal -5
// CHECK-NEXT:    %[[SEQ:.+]] = weft.iota : !weft.tensor<i32, [batch, seq]>
// CHECK-NEXT:    %[[ROW:.+]] = weft.map(%[[KEY]], %[[SITE]], %[[SEQ]]) {{.*}} -> !weft.tensor<i32, [batch, seq]>
// CHECK:         %[[WIDTH:.+]] = weft.iota : !weft.tensor<i32, [width=7]>
// CHECK-NEXT:    weft.map(%[[ROW]], %[[WIDTH]])
// MERGED-LABEL: func.func @rows_then_columns
// MERGED:         weft.map{{.*}} -> !weft.tensor<i32, [seq]>
// MERGED:         return
func.func @rows_then_columns(%key: !int {weft.source = "example_key"}) -> !rows {
  %draw = weft.random %key site -5 : (!int) -> !rows
  return %draw : !rows
}

// CHECK-LABEL: func.func @the_site_stays_outside_a_kernel
// CHECK-NEXT:    %[[SITE:.+]] = weft.literal 12
// CHECK-NEXT:    weft.kernel(%{{.+}}, %[[SITE]])
// MERGED-LABEL: func.func @the_site_stays_outside_a_kernel
// MERGED:         weft.map{{.*}} -> !weft.tensor<f32, [head=3, seq, seq$1]>
// MERGED-NOT:     weft.map
// MERGED:         return
func.func @the_site_stays_outside_a_kernel(%key: !int {weft.source = "example_key"}) -> !pairs {
  %keep = weft.kernel(%key) strip seq : (!int) -> !pairs {
  ^bb0(%inner: !int):
    %draw = weft.random %inner site 12 : (!int) -> !pairs
    weft.yield %draw : !pairs
  }
  return %keep : !pairs
}

// CHECK-LABEL: func.func @initial_weights
// CHECK-NOT:     batch
// CHECK:         return
func.func @initial_weights(%key: !int {weft.source = "seed_key"}) -> !table {
  %draw = weft.random %key site 3 : (!int) -> !table
  return %draw : !table
}
