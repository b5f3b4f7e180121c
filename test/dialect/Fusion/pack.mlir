// RUN: weft-opt %s --weft-check-preserved="pipeline=func.func(weft-pack) sizes=seq:3:0:5,key:2:4:1" \
// RUN:   | FileCheck %s
// RUN: weft-opt %s --weft-pack="lanes=16 vectors=4" | FileCheck %s --check-prefix=WIDE

!rows = !weft.tensor<f32, [batch, seq, width=9]>
!keys = !weft.tensor<f32, [batch, key, width=9]>
!scores = !weft.tensor<f32, [batch, seq, key]>
!expanded = !weft.tensor<f32, [batch, seq, inner=40]>
!weight = !weft.tensor<f32, [width=9, inner=40]>

weft.dim seq
weft.dim key

// CHECK-LABEL: func.func @the_operand_with_the_columns_is_packed
// CHECK-SAME:    (%[[X:[^:]+]]: {{.*}}, %[[W:[^:]+]]:
// CHECK-NEXT:    %[[PACKED:.+]] = weft.pack %[[W]] {{.*}} -> !weft.tensor<f32, [width=9, inner=40], panel 16 depth 1>
// CHECK-NEXT:    weft.contract %[[PACKED]], %[[X]]
// Three of the four vectors hold all 40 columns.
// WIDE-LABEL:  func.func @the_operand_with_the_columns_is_packed
// WIDE-NEXT:     weft.pack {{.*}} panel 48 depth 1>
func.func @the_operand_with_the_columns_is_packed(%x: !rows, %w: !weight) -> !expanded {
  %y = weft.contract %w, %x : (!weight, !rows) -> !expanded
  return %y : !expanded
}

// CHECK-LABEL: func.func @only_products_that_read_alike_share_a_pack
// CHECK:         %[[FORWARD:.+]] = weft.pack %[[W:[^ ]+]] {{.*}} [width=9, inner=40], panel
// CHECK-NEXT:    weft.contract %{{.+}}, %[[FORWARD]]
// CHECK-NEXT:    weft.contract %{{.+}}, %[[FORWARD]]
// CHECK-NEXT:    %[[BACK:.+]] = weft.pack %[[W]] {{.*}} [inner=40, width=9], panel
// CHECK-NEXT:    weft.contract %{{.+}}, %[[BACK]]
func.func @only_products_that_read_alike_share_a_pack(%a: !rows, %b: !rows, %w: !weight)
    -> (!expanded, !rows) {
  %first = weft.contract %a, %w : (!rows, !weight) -> !expanded
  %second = weft.contract %b, %w : (!rows, !weight) -> !expanded
  %back = weft.contract %second, %w : (!expanded, !weight) -> !rows
  return %first, %back : !expanded, !rows
}

!heads = !weft.tensor<f32, [batch, seq, head=3, depth=4]>
!merge = !weft.tensor<f32, [width=9, head=3, depth=4]>

// CHECK-LABEL: func.func @a_panel_holds_every_summed_dimension
// CHECK-NEXT:    weft.pack {{.*}} -> !weft.tensor<f32, [head=3, depth=4, width=9], panel 16 depth 2>
func.func @a_panel_holds_every_summed_dimension(%x: !heads, %w: !merge) -> !rows {
  %y = weft.contract %x, %w : (!heads, !merge) -> !rows
  return %y : !rows
}

// CHECK-LABEL: func.func @a_sum_over_the_batch_is_left_alone
// CHECK-NEXT:    weft.contract
// CHECK-NEXT:    return
func.func @a_sum_over_the_batch_is_left_alone(%x: !rows, %dy: !expanded) -> !weight {
  %dw = weft.contract %x, %dy : (!rows, !expanded) -> !weight
  return %dw : !weight
}

!thin = !weft.tensor<f32, [width=9, pair=2]>
!pairs = !weft.tensor<f32, [batch, seq, pair=2]>

// CHECK-LABEL: func.func @two_columns_are_not_worth_a_panel
// CHECK-NEXT:    weft.contract
// CHECK-NEXT:    return
func.func @two_columns_are_not_worth_a_panel(%x: !rows, %w: !thin) -> !pairs {
  %y = weft.contract %x, %w : (!rows, !thin) -> !pairs
  return %y : !pairs
}

// CHECK-LABEL: func.func @keys_and_values_are_packed_outside_attention
// CHECK-SAME:    (%[[Q:[^:]+]]: {{.*}}, %[[K:[^:]+]]:
// CHECK-NEXT:    %[[KEYS:.+]] = weft.pack %[[K]] {{.*}} [batch, width=9, key], panel
// CHECK-NEXT:    %[[VALUES:.+]] = weft.pack %[[K]] {{.*}} [batch, key, width=9], panel
// CHECK-NEXT:    weft.kernel(%[[Q]], %[[KEYS]], %[[VALUES]]) strip seq
func.func @keys_and_values_are_packed_outside_attention(%q: !rows, %k: !keys) -> !rows {
  %y = weft.kernel(%q, %k) strip seq : (!rows, !keys) -> !rows {
  ^bb0(%queries: !rows, %keys: !keys):
    %scores = weft.contract %queries, %keys : (!rows, !keys) -> !scores
    %mixed = weft.contract %scores, %keys : (!scores, !keys) -> !rows
    weft.yield %mixed : !rows
  }
  return %y : !rows
}
