// RUN: weft-opt %s --weft-check-preserved="pipeline=func.func(weft-fuse,weft-copy-results)" \
// RUN:   | FileCheck %s
// RUN: weft-opt %s --weft-fuse --weft-copy-results="in-place=false" | FileCheck %s --check-prefix=APART

!row = !weft.tensor<f32, [width=4]>
!renamed = !weft.tensor<f32, [width$1=4]>
!places = !weft.tensor<i32, [width=4]>

weft.global parameter @w : !row

// CHECK-LABEL: func.func @a_returned_input_is_copied
// CHECK-SAME:    (%[[X:[^:]+]]:
// CHECK-NEXT:    %[[COPY:.+]] = weft.kernel(%[[X]])
// CHECK:         return %[[COPY]] :
func.func @a_returned_input_is_copied(%x: !row) -> !row {
  return %x : !row
}

// CHECK-LABEL: func.func @a_value_has_one_destination
// CHECK-NEXT:    %[[Y:.+]] = weft.kernel
// CHECK:         weft.store @w, %[[Y]]
// CHECK-NEXT:    %[[FIRST:.+]] = weft.kernel(%[[Y]])
// CHECK:         %[[SECOND:.+]] = weft.kernel(%[[Y]])
// CHECK:         return %[[FIRST]], %[[SECOND]] :
func.func @a_value_has_one_destination(%x: !row) -> (!row, !row) {
  %y = weft.map(%x) : (!row) -> !row {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  weft.store @w, %y : !row
  return %y, %y : !row, !row
}

// CHECK-LABEL: func.func @a_renamed_result_needs_no_copy
// CHECK-NEXT:    %[[Y:.+]] = weft.kernel
// CHECK:         %[[RENAMED:.+]] = weft.rename %[[Y]]
// CHECK-NEXT:    return %[[RENAMED]] :
func.func @a_renamed_result_needs_no_copy(%x: !row) -> !renamed {
  %y = weft.map(%x) : (!row) -> !row {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  %renamed = weft.rename %y : (!row) -> !renamed
  return %renamed : !renamed
}

// CHECK-LABEL: func.func @an_elementwise_update_is_in_place
// CHECK-NEXT:    %[[OLD:.+]] = weft.load @w
// CHECK-NEXT:    %[[NEW:.+]] = weft.kernel(%[[OLD]],
// CHECK:         weft.store @w, %[[NEW]]
// APART-LABEL: func.func @an_elementwise_update_is_in_place
// APART:         %[[NEW:.+]] = weft.kernel
// APART:         %[[COPY:.+]] = weft.kernel(%[[NEW]])
// APART:         weft.store @w, %[[COPY]]
// APART-LABEL: func.func @an_update_that_moves_elements_is_copied
func.func @an_elementwise_update_is_in_place(%step: !row) {
  %old = weft.load @w : !row
  %new = weft.map(%old, %step) : (!row, !row) -> !row {
  ^bb0(%a: f32, %b: f32):
    %r = arith.subf %a, %b : f32
    weft.yield %r : f32
  }
  weft.store @w, %new : !row
  return
}

// CHECK-LABEL: func.func @an_update_that_moves_elements_is_copied
// CHECK-NEXT:    %[[OLD:.+]] = weft.load @w
// CHECK-NEXT:    %[[NEW:.+]] = weft.kernel(%[[OLD]],
// CHECK:         %[[COPY:.+]] = weft.kernel(%[[NEW]])
// CHECK:         weft.store @w, %[[COPY]]
func.func @an_update_that_moves_elements_is_copied(%at: !places) {
  %old = weft.load @w : !row
  %new = weft.gather %old [width=4] at %at : (!row, !places) -> !row
  weft.store @w, %new : !row
  return
}

// CHECK-LABEL: func.func @a_store_waits_for_a_later_read_through_a_rename
// CHECK-NEXT:    %[[OLD:.+]] = weft.load @w
// CHECK-NEXT:    %[[NEW:.+]] = weft.kernel(%[[OLD]])
// CHECK:         %[[RENAMED:.+]] = weft.rename %[[OLD]]
// CHECK-NEXT:    weft.kernel(%[[RENAMED]])
// CHECK:         %[[COPY:.+]] = weft.kernel(%[[NEW]])
// CHECK:         weft.store @w, %[[COPY]]
func.func @a_store_waits_for_a_later_read_through_a_rename() -> !renamed {
  %old = weft.load @w : !row
  %new = weft.map(%old) : (!row) -> !row {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    weft.yield %r : f32
  }
  weft.store @w, %new : !row
  %renamed = weft.rename %old : (!row) -> !renamed
  %y = weft.map(%renamed) : (!renamed) -> !renamed {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    weft.yield %r : f32
  }
  return %y : !renamed
}
