// RUN: weft-opt %s --weft-evaluate=sizes=past:1,seq:3,target:2 -o /dev/null \
// RUN:   | FileCheck %s --match-full-lines

!ranks = !weft.tensor<i32, [seq]>
!mask = !weft.tensor<i1, [seq, key]>
!keys = !weft.tensor<f32, [key]>
!rows = !weft.tensor<f32, [seq]>
!targets = !weft.tensor<f32, [target]>

weft.dim past
weft.dim seq
weft.dim key is affine_map<(m, q) -> (m + q)> [past, seq]

// CHECK-LABEL: @permutation_mask
// CHECK-NEXT: #0 = [1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1]
// CHECK-NEXT: #1 = [1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0]
func.func @permutation_mask(%ranks: !ranks {weft.values = [0, 2, 0]}) -> (!mask, !mask) {
  %content, %query = weft.permutation_mask %ranks from seq to key : (!ranks) -> (!mask, !mask)
  return %content, %query : !mask, !mask
}

// The weights are [1, e, 0, 0] / (1 + e), [1, 0, 1, 0] / 2, and none. Dropout does not renormalise.
// CHECK-LABEL: @attention
// CHECK-NEXT: #0 = [17.3106, 20, 0]
// CHECK-NEXT: #1 = [5.37883, 40, 0]
func.func @attention(%scores: !keys {weft.values = [0, 1, 0, 900]},
                     %values: !keys {weft.values = [10, 20, 30, 40]},
                     %visible: !mask {weft.values = [1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0]},
                     %keep: !keys {weft.values = [2, 0, 2, 2]}) -> (!rows, !rows) {
  %plain = weft.attention %scores, %values over key where %visible : (!keys, !keys, !mask) -> !rows
  %dropped = weft.attention %scores, %values over key where %visible keep %keep
      : (!keys, !keys, !mask, !keys) -> !rows
  return %plain, %dropped : !rows, !rows
}

// Equal scores make each row the mean of the values that it sees.
// CHECK-LABEL: @two_stream
// CHECK-NEXT: #0 = [9, 15, 11]
// CHECK-NEXT: #1 = [9, 18]
func.func @two_stream(%ranks: !ranks {weft.values = [0, 2, 1]},
                      %values: !keys {weft.values = [6, 12, 27, 15]},
                      %at: !weft.tensor<i32, [target]> {weft.values = [2, 1]},
                      %keep: !keys {weft.values = [1, 1, 1, 2.4]}) -> (!rows, !targets) {
  %scores = weft.constant 0.0 : f32 -> !keys
  %sees, %peeks = weft.permutation_mask %ranks from seq to key : (!ranks) -> (!mask, !mask)
  %content, %query = weft.two_stream content(%scores where %sees)
      query(%scores where %peeks at %at keep %keep) values %values from seq over key
      : (!keys, !keys, !keys, !mask, !mask, !weft.tensor<i32, [target]>, !keys) -> (!rows, !targets)
  return %content, %query : !rows, !targets
}
