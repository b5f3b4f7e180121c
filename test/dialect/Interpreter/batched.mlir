// Three examples of unequal lengths, the second empty.
// RUN: weft-opt %s --weft-evaluate=sizes=seq:3:0:2,tag:2 -o /dev/null \
// RUN:   | FileCheck %s --match-full-lines

!rows = !weft.tensor<f32, [batch, seq]>
!positions = !weft.tensor<i32, [batch, seq]>
!each = !weft.tensor<f32, [batch]>
!counts = !weft.tensor<i32, [batch]>
!real = !weft.tensor<f32, []>
!int = !weft.tensor<i32, []>
!tags = !weft.tensor<f32, [tag=?]>

weft.dim seq
weft.dim tail is affine_map<(n) -> (n - 1, 1)> [seq]

// CHECK-LABEL: @sizes
// CHECK-NEXT: #0 = [0, 1, 2] [] [0, 1]
// CHECK-NEXT: #1 = [3] [0] [2]
// CHECK-NEXT: #2 = [1] [0] [1]
// CHECK-NEXT: #3 = [0] [1] [2]
// CHECK-NEXT: #4 = [3]
func.func @sizes() -> (!positions, !counts, !counts, !counts, !int) {
  %positions = weft.iota : !positions
  %copy = weft.size seq$1 : !counts
  %tail = weft.size tail : !counts
  %example = weft.iota : !counts
  %examples = weft.size batch : !int
  return %positions, %copy, %tail, %example, %examples
      : !positions, !counts, !counts, !counts, !int
}

// CHECK-LABEL: @sums_within_and_across_examples
// CHECK-NEXT: #0 = [6] [0] [9]
// CHECK-NEXT: #1 = [15]
// CHECK-NEXT: #2 = [55]
// CHECK-NEXT: #3 = [7, 8]
func.func @sums_within_and_across_examples(%x: !rows {weft.values = [1, 2, 3, 4, 5]},
                                           %tag: !positions {weft.values = [1, 1, 0, 0, 1]})
    -> (!each, !real, !real, !tags) {
  %each = weft.reduce sum %x : (!rows) -> !each
  %all = weft.reduce sum %x : (!rows) -> !real
  %squares = weft.contract %x, %x : (!rows, !rows) -> !real
  %totals = weft.scatter_add %x [tag=?] at %tag : (!rows, !positions) -> !tags
  return %each, %all, %squares, %totals : !each, !real, !real, !tags
}

// CHECK-LABEL: @operands_may_lack_batch
// CHECK-NEXT: #0 = [20, 20, 10] [] [10, 20]
func.func @operands_may_lack_batch(%table: !tags {weft.values = [10, 20]},
                                   %tag: !positions {weft.values = [1, 1, 0, 0, 1]}) -> !rows {
  %rows = weft.gather %table [tag=?] at %tag : (!tags, !positions) -> !rows
  return %rows : !rows
}

// CHECK-LABEL: @pairs_stay_within_an_example
// CHECK-NEXT: #0 = [1, 2, 3, 2, 4, 6, 3, 6, 9] [] [16, 20, 20, 25]
func.func @pairs_stay_within_an_example(%x: !rows {weft.values = [1, 2, 3, 4, 5]})
    -> !weft.tensor<f32, [batch, seq, seq$1]> {
  %copy = weft.rename %x : (!rows) -> !weft.tensor<f32, [batch, seq$1]>
  %pairs = weft.contract %x, %copy
      : (!rows, !weft.tensor<f32, [batch, seq$1]>) -> !weft.tensor<f32, [batch, seq, seq$1]>
  return %pairs : !weft.tensor<f32, [batch, seq, seq$1]>
}

// CHECK-LABEL: @draws_follow_the_key_not_the_example
// CHECK-NEXT: #0 = {{\[}}[[FIRST:0\.[0-9]+, 0\.[0-9]+]], {{0\.[0-9]+}}] [] {{\[}}[[FIRST]]]
func.func @draws_follow_the_key_not_the_example(%key: !counts {weft.values = [7, 8, 7]}) -> !rows {
  %noise = weft.random %key site 1 : (!counts) -> !rows
  return %noise : !rows
}

// CHECK-LABEL: @unbatched_runs_once_for_each_example
// CHECK-NEXT: #0 = [6] [0] [9]
func.func @unbatched_runs_once_for_each_example(
    %x: !weft.tensor<f32, [seq]> {weft.values = [1, 2, 3, 4, 5]}) -> !real {
  %sum = weft.reduce sum %x : (!weft.tensor<f32, [seq]>) -> !real
  return %sum : !real
}
