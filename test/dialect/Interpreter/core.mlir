// RUN: weft-opt %s --weft-evaluate=sizes=seq:1 -o /dev/null | FileCheck %s --match-full-lines

!real = !weft.tensor<f32, []>
!int = !weft.tensor<i32, []>
!row = !weft.tensor<f32, [row=2]>
!col = !weft.tensor<f32, [col=3]>
!matrix = !weft.tensor<f32, [row=2, col=3]>
!transposed = !weft.tensor<f32, [col=3, row=2]>
!picks = !weft.tensor<i32, [pick=4]>

// CHECK-LABEL: @sources
// CHECK-NEXT: #0 = [0.5, 0.5]
// CHECK-NEXT: #1 = [-7]
// CHECK-NEXT: #2 = [0, 1, 2, 0, 1, 2]
// CHECK-NEXT: #3 = [3]
// CHECK-NEXT: #4 = [1]
func.func @sources() -> (!row, !int, !weft.tensor<i32, [row=2, col=3]>, !int, !weft.tensor<i1, []>) {
  %half = weft.constant 0.5 : f32 -> !row
  %literal = weft.literal -7 : !int
  %iota = weft.iota : !weft.tensor<i32, [row=2, col=3]>
  %size = weft.size col=3 : !int
  %true = weft.constant true -> !weft.tensor<i1, []>
  return %half, %literal, %iota, %size, %true
      : !row, !int, !weft.tensor<i32, [row=2, col=3]>, !int, !weft.tensor<i1, []>
}

// CHECK-LABEL: @map_aligns_by_name
// CHECK-NEXT: #0 = [9, 16, 8, 15, 7, 14]
func.func @map_aligns_by_name(%x: !matrix {weft.values = [1, 2, 3, 4, 5, 6]},
                              %y: !row {weft.values = [10, 20]}) -> !transposed {
  %z = weft.map(%x, %y) : (!matrix, !row) -> !transposed {
  ^bb0(%a: f32, %b: f32):
    %difference = arith.subf %b, %a : f32
    weft.yield %difference : f32
  }
  return %z : !transposed
}

// CHECK-LABEL: @reduce
// CHECK-NEXT: #0 = [2, -15]
// CHECK-NEXT: #1 = [3, -4]
// CHECK-NEXT: #2 = [-4, -5, -6]
func.func @reduce(%x: !matrix {weft.values = [1, -2, 3, -4, -5, -6]}) -> (!row, !row, !col) {
  %sum = weft.reduce sum %x : (!matrix) -> !row
  %max = weft.reduce max %x : (!matrix) -> !row
  %min = weft.reduce min %x : (!matrix) -> !col
  return %sum, %max, %min : !row, !row, !col
}

// CHECK-LABEL: @reduce_nothing
// CHECK-NEXT: #0 = [0]
// CHECK-NEXT: #1 = [-3.40282e+38]
// CHECK-NEXT: #2 = [2147483647]
func.func @reduce_nothing(%x: !weft.tensor<f32, [none=0]>, %n: !weft.tensor<i32, [none=0]>)
    -> (!real, !real, !int) {
  %sum = weft.reduce sum %x : (!weft.tensor<f32, [none=0]>) -> !real
  %max = weft.reduce max %x : (!weft.tensor<f32, [none=0]>) -> !real
  %min = weft.reduce min %n : (!weft.tensor<i32, [none=0]>) -> !int
  return %sum, %max, %min : !real, !real, !int
}

// CHECK-LABEL: @integer_sum_wraps
// CHECK-NEXT: #0 = [-2147483643]
func.func @integer_sum_wraps(%n: !picks {weft.values = [2147483647, 1, 2, 3]}) -> !int {
  %sum = weft.reduce sum %n : (!picks) -> !int
  return %sum : !int
}

// CHECK-LABEL: @contract
// CHECK-NEXT: #0 = [321, 654]
// CHECK-NEXT: #1 = [-12]
// CHECK-NEXT: #2 = [2, -1, 20, -10, 200, -100]
func.func @contract(%x: !matrix {weft.values = [1, 2, 3, 4, 5, 6]},
                    %c: !col {weft.values = [1, 10, 100]},
                    %r: !row {weft.values = [2, -1]}) -> (!row, !real, !transposed) {
  %product = weft.contract %x, %c : (!matrix, !col) -> !row
  %form = weft.contract %r, %x, %c : (!row, !matrix, !col) -> !real
  %outer = weft.contract %r, %c : (!row, !col) -> !transposed
  return %product, %form, %outer : !row, !real, !transposed
}

// CHECK-LABEL: @gather
// CHECK-NEXT: columns = [3, 6, 0, 0, 1, 4, 0, 0]
// CHECK-NEXT: shared_name = [3, 4]
// CHECK-NEXT: two_indices = [6, 1]
func.func @gather(%x: !matrix {weft.values = [1, 2, 3, 4, 5, 6]},
                  %picks: !picks {weft.values = [2, -1, 0, 3]},
                  %cols: !weft.tensor<i32, [row=2]> {weft.values = [2, 0]},
                  %rows: !weft.tensor<i32, [row=2]> {weft.values = [1, 0]})
    -> (!weft.tensor<f32, [pick=4, row=2]> {weft.name = "columns"},
        !row {weft.name = "shared_name"}, !row {weft.name = "two_indices"}) {
  %columns = weft.gather %x [col=3] at %picks or_zero
      : (!matrix, !picks) -> !weft.tensor<f32, [pick=4, row=2]>
  %shared = weft.gather %x [col=3] at %cols : (!matrix, !weft.tensor<i32, [row=2]>) -> !row
  %both = weft.gather %x [row=2, col=3] at %rows, %cols
      : (!matrix, !weft.tensor<i32, [row=2]>, !weft.tensor<i32, [row=2]>) -> !row
  return %columns, %shared, %both : !weft.tensor<f32, [pick=4, row=2]>, !row, !row
}

// CHECK-LABEL: @scatter_add
// CHECK-NEXT: #0 = [1000, 0, 101]
func.func @scatter_add(%x: !weft.tensor<f32, [pick=4]> {weft.values = [1, 10, 100, 1000]},
                       %picks: !picks {weft.values = [2, 3, 2, 0]}) -> !col {
  %sums = weft.scatter_add %x [col=3] at %picks : (!weft.tensor<f32, [pick=4]>, !picks) -> !col
  return %sums : !col
}

// CHECK-LABEL: @rename_is_by_position
// CHECK-NEXT: #0 = [1, 2, 3, 4]
func.func @rename_is_by_position(%x: !weft.tensor<f32, [a=2, b=2]> {weft.values = [1, 2, 3, 4]})
    -> !weft.tensor<f32, [b=2, a=2]> {
  %y = weft.rename %x : (!weft.tensor<f32, [a=2, b=2]>) -> !weft.tensor<f32, [b=2, a=2]>
  return %y : !weft.tensor<f32, [b=2, a=2]>
}

// CHECK-LABEL: @join_broadcasts_pieces
// CHECK-NEXT: #0 = [9, 9, 1, 2, 3, 9, 9, 4, 5, 6]
func.func @join_broadcasts_pieces(%x: !transposed {weft.values = [1, 4, 2, 5, 3, 6]})
    -> !weft.tensor<f32, [row=2, all=5]> {
  %nine = weft.constant 9.0 : f32 -> !real
  %y = weft.join all=5 of [pad=2, col=3] %nine, %x
      : (!real, !transposed) -> !weft.tensor<f32, [row=2, all=5]>
  return %y : !weft.tensor<f32, [row=2, all=5]>
}

// 1 / (1 + e) = 0.268941. The first row would overflow without its maximum taken out.
// CHECK-LABEL: @softmax
// CHECK-NEXT: #0 = [0.268941, 0.731059, 0, 0.333333, 0.333333, 0.333333]
// CHECK-NEXT: #1 = [0, 1, 0, 0, 0, 0]
func.func @softmax(%x: !matrix {weft.values = [1000, 1001, 0, 7, 7, 7]},
                   %visible: !weft.tensor<i1, [row=2, col=3]> {weft.values = [0, 1, 0, 0, 0, 0]})
    -> (!matrix, !matrix) {
  %all = weft.softmax %x over col=3 : (!matrix) -> !matrix
  %some = weft.softmax %x over col=3 where %visible
      : (!matrix, !weft.tensor<i1, [row=2, col=3]>) -> !matrix
  return %all, %some : !matrix, !matrix
}

// These numbers pin the generator: every seeded run changes if they do.
// CHECK-LABEL: @random_ignores_layout
// CHECK-NEXT: #0 = [0.424606, 0.376466, 0.203149, 0.184648, 0.593146, 0.15182]
// CHECK-NEXT: #1 = [0.424606, 0.184648, 0.376466, 0.593146, 0.203149, 0.15182]
func.func @random_ignores_layout(%key: !int {weft.values = [-5]}) -> (!matrix, !transposed) {
  %rows = weft.random %key site 3 : (!int) -> !matrix
  %cols = weft.random %key site 3 : (!int) -> !transposed
  return %rows, %cols : !matrix, !transposed
}

!packed = !weft.tensor<f32, [col=3, row=2], panel 16 depth 1>

// CHECK-LABEL: @kernel
// CHECK-NEXT: #0 = [1, 4, 2, 5, 3, 6]
// CHECK-NEXT: #1 = [14, 77]
func.func @kernel(%x: !matrix {weft.values = [1, 2, 3, 4, 5, 6]}) -> (!packed, !row) {
  %packed = weft.pack %x : (!matrix) -> !packed
  %squares = weft.kernel(%x, %packed) : (!matrix, !packed) -> !row {
  ^bb0(%plain: !matrix, %panels: !packed):
    %held = weft.stop_gradient %plain : !matrix
    %sum = weft.contract %held, %panels : (!matrix, !packed) -> !row
    weft.yield %sum : !row
  }
  return %packed, %squares : !packed, !row
}

weft.global parameter @count {weft.values = [1, 2]} : !row

// CHECK-LABEL: @load_sees_the_start_of_the_call
// CHECK-NEXT: #0 = [1, 2]
// CHECK-NEXT: @count = [8, 9]
func.func @load_sees_the_start_of_the_call(%x: !row {weft.values = [8, 9]}) -> !row {
  weft.store @count, %x : !row
  %old = weft.load @count : !row
  return %old : !row
}
