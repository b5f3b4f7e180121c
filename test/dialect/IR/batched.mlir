// The forms that the ops' own examples leave out: `batch` on some operands only, results in another
// order, and optional clauses.
// RUN: weft-opt %s --verify-roundtrip | FileCheck %s

!table = !weft.tensor<f32, [vocab=?, width=4]>
!tokens = !weft.tensor<i32, [batch, seq]>
!rows = !weft.tensor<f32, [batch, seq, width=4]>
!columns = !weft.tensor<f32, [batch, width=4, seq]>
!real = !weft.tensor<f32, []>

// CHECK-LABEL: func.func @core
// CHECK: weft.gather %{{.*}} [vocab=?] at %{{.*}} or_zero :
// CHECK: weft.scatter_add %{{.*}} [vocab=?] at
// CHECK: weft.join key of [past, seq]
// CHECK: weft.random %{{.*}} site -2 :
func.func @core(%table: !table, %tokens: !tokens, %zero: !real, %key: !weft.tensor<i32, []>) {
  %columns = weft.gather %table [vocab=?] at %tokens or_zero : (!table, !tokens) -> !columns
  %rows = weft.softmax %columns over seq : (!columns) -> !rows
  %sums = weft.scatter_add %rows [vocab=?] at %tokens : (!rows, !tokens) -> !table
  %norm = weft.contract %rows, %columns, %zero : (!rows, !columns, !real) -> !real
  %largest = weft.reduce max %rows : (!rows) -> !weft.tensor<f32, [width=4]>
  %zeros = weft.join key of [past, seq] %zero, %zero
      : (!real, !real) -> !weft.tensor<f32, [batch, key]>
  %noise = weft.random %key site -2 : (!weft.tensor<i32, []>) -> !rows
  return
}

!keys = !weft.tensor<f32, [batch, key]>
!mask = !weft.tensor<i1, [batch, key, seq]>
!each = !weft.tensor<f32, [batch, seq]>

// CHECK-LABEL: func.func @sequence
// CHECK-SAME: %[[X:[a-z0-9]+]]: {{.*}}, %[[KEEP:[a-z0-9]+]]: {{.*}}, %[[AT:[a-z0-9]+]]:
// CHECK: %[[SEES:.*]], %[[PEEKS:.*]] = weft.permutation_mask
// CHECK: weft.two_stream content(%[[X]] where %[[SEES]] keep %[[KEEP]])
// CHECK-SAME: query(%[[X]] where %[[PEEKS]] at %[[AT]] keep %[[KEEP]])
// CHECK: weft.kernel(%[[X]], %[[KEEP]]) strip seq :
// CHECK: weft.attention %{{.*}}, %{{.*}} over key keep
func.func @sequence(%x: !keys, %keep: !real, %at: !tokens) {
  %sees, %peeks = weft.permutation_mask %at from seq to key : (!tokens) -> (!mask, !mask)
  %content, %query = weft.two_stream content(%x where %sees keep %keep)
      query(%x where %peeks at %at keep %keep) values %x from seq over key
      : (!keys, !keys, !keys, !mask, !mask, !tokens, !real, !real) -> (!each, !each)
  %y = weft.kernel(%x, %keep) strip seq : (!keys, !real) -> !weft.tensor<f32, [batch]> {
  ^bb0(%in: !keys, %factor: !real):
    %mean = weft.attention %in, %in over key keep %factor
        : (!keys, !keys, !real) -> !weft.tensor<f32, [batch]>
    weft.yield %mean : !weft.tensor<f32, [batch]>
  }
  return
}
