// DEFINE: %{check} = weft-opt %s --weft-check-gradients
// RUN: %{check}="pipeline=weft-batch,weft-autodiff sizes=seq:3:0:5" \
// RUN:   | FileCheck %s --implicit-check-not=weft.stop_gradient --implicit-check-not=weft.differentiate
// RUN: %{check}="pipeline=weft-prepare sizes=seq:1:4 seed=1" -o /dev/null
// RUN: %{check}="pipeline=weft-prepare sizes=seq:0:0" -o /dev/null

!ids = !weft.tensor<i32, [seq]>
!column = !weft.tensor<f32, [seq]>
!row = !weft.tensor<f32, [width=5]>
!rows = !weft.tensor<f32, [seq, width=5]>
!table = !weft.tensor<f32, [vocab=9, width=5]>
!logits = !weft.tensor<f32, [seq, vocab=9]>
!copy = !weft.tensor<f32, [seq$1, width=5]>
!pairs = !weft.tensor<f32, [seq, seq$1]>
!mask = !weft.tensor<i1, [seq, seq$1]>

weft.dim seq
weft.dim vocab=9
weft.global parameter @table : !table
weft.global parameter @bias : !row
weft.global gradient @dtable of @table : !table
weft.global gradient @dbias of @bias : !row

// CHECK-LABEL: func.func @linear
// CHECK:         %[[SHIFTED:.+]] = weft.map
// CHECK:         %[[SEED:.+]] = weft.map{{.*}} -> !weft.tensor<f32, [batch, seq, vocab=9]>
// CHECK:         %[[DX:.+]] = weft.contract %[[SEED]], {{.*}} -> !weft.tensor<f32, [batch, seq, width=5]>
// CHECK-NEXT:    %[[DTABLE:.+]] = weft.contract %[[SHIFTED]], %[[SEED]]
// CHECK-NEXT:    weft.store @dtable, %[[DTABLE]]
// CHECK-NEXT:    %[[DBIAS:.+]] = weft.reduce sum %[[DX]]
// CHECK-NEXT:    weft.store @dbias, %[[DBIAS]]
// CHECK-NEXT:    return
func.func @linear(%x: !rows) -> (!logits {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %table = weft.load @table : !table
  %bias = weft.load @bias : !row
  %shifted = weft.map(%x, %bias) : (!rows, !row) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    weft.yield %sum : f32
  }
  %y = weft.contract %shifted, %table : (!rows, !table) -> !logits
  return %y : !logits
}

// CHECK-LABEL: func.func @a_tied_table_is_stored_once
// CHECK:         weft.contract {{.*}} -> !weft.tensor<f32, [batch, seq, width=5]>
// CHECK:         %[[OUT:.+]] = weft.contract {{.*}} -> !weft.tensor<f32, [vocab=9, width=5]>
// CHECK-NEXT:    %[[IN:.+]] = weft.scatter_add
// CHECK-NEXT:    %[[BOTH:.+]] = weft.map(%[[OUT]], %[[IN]])
// CHECK:         weft.store @dtable, %[[BOTH]]
// CHECK-NEXT:    return
func.func @a_tied_table_is_stored_once(%ids: !ids {weft.range = "vocab"}, %labels: !ids)
    -> (!logits {weft.name = "logits"}, !column {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %input = weft.load @table : !table
  %output = weft.load @table : !table
  %h = weft.gather %input[vocab=9] at %ids : (!table, !ids) -> !rows
  %logits = weft.contract %h, %output : (!rows, !table) -> !logits
  %p = weft.softmax %logits over vocab=9 : (!logits) -> !logits
  %y = weft.gather %p[vocab=9] at %labels : (!logits, !ids) -> !column
  return %logits, %y : !logits, !column
}

// Repeated ids tie for the maximum over `seq`.
// CHECK-LABEL: func.func @reductions
func.func @reductions(%ids: !ids) -> (!column {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %table = weft.load @table : !table
  %h = weft.gather %table[vocab=9] at %ids : (!table, !ids) -> !rows
  %high = weft.reduce max %h : (!rows) -> !row
  %low = weft.reduce min %h : (!rows) -> !column
  %total = weft.reduce sum %table : (!table) -> !row
  %y = weft.contract %high, %low, %total : (!row, !column, !row) -> !column
  return %y : !column
}

// CHECK-LABEL: func.func @a_scatter_gathers
// CHECK:         weft.gather {{.*}} or_zero
func.func @a_scatter_gathers(%x: !rows, %ids: !ids) -> (!column {weft.name = "y"})
    attributes {weft.differentiate = "y"} {
  %bias = weft.load @bias : !row
  %scaled = weft.contract %x, %bias : (!rows, !row) -> !rows
  %bins = weft.scatter_add %scaled[seq] at %ids : (!rows, !ids) -> !column
  %y = weft.contract %bins, %bins : (!column, !column) -> !column
  return %y : !column
}

// CHECK-LABEL: func.func @a_stopped_value_is_a_constant
func.func @a_stopped_value_is_a_constant(%x: !rows) -> (!column {weft.name = "y"})
    attributes {weft.differentiate = "y"} {
  %bias = weft.load @bias : !row
  %held = weft.stop_gradient %bias : !row
  %y = weft.contract %x, %bias, %held : (!rows, !row, !row) -> !column
  return %y : !column
}

// CHECK-LABEL: func.func @a_transposed_input_keeps_its_layout
// CHECK:         %[[GRADIENT:.+]] = weft.map{{.*}} -> !weft.tensor<f32, [vocab=9, width=5]>
// CHECK:         weft.store @dtable, %[[GRADIENT]]
func.func @a_transposed_input_keeps_its_layout()
    -> (!weft.tensor<f32, [width=5, vocab=9]> {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %table = weft.load @table : !table
  %y = weft.map(%table) : (!table) -> !weft.tensor<f32, [width=5, vocab=9]> {
  ^bb0(%a: f32):
    %y = math.sin %a : f32
    weft.yield %y : f32
  }
  return %y : !weft.tensor<f32, [width=5, vocab=9]>
}

// The random mask hides some rows entirely.
// CHECK-LABEL: func.func @a_kernel_computes_its_forward_values_again
// CHECK:         %[[FORWARD:.+]]:3 = weft.kernel(%[[INPUTS:.+]]) strip seq
// CHECK:           weft.reduce max
// CHECK:         weft.kernel(%[[INPUTS]], %{{[0-9]+}}, %[[FORWARD]]#0, %[[FORWARD]]#1, %[[FORWARD]]#2) strip seq
// CHECK-NOT:       weft.reduce max
// CHECK:           math.exp
// CHECK-NOT:     weft.kernel
// CHECK:         return
func.func @a_kernel_computes_its_forward_values_again(%ids: !ids {weft.range = "vocab"}, %visible: !mask)
    -> (!column {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %table = weft.load @table : !table
  %bias = weft.load @bias : !row
  %h = weft.gather %table[vocab=9] at %ids : (!table, !ids) -> !rows
  %keys = weft.rename %h : (!rows) -> !copy
  %attended = weft.kernel(%h, %keys, %visible) strip seq : (!rows, !copy, !mask) -> !rows {
  ^bb0(%q: !rows, %k: !copy, %mask: !mask):
    %scores = weft.contract %q, %k : (!rows, !copy) -> !pairs
    %p = weft.softmax %scores over seq$1 where %mask : (!pairs, !mask) -> !pairs
    %mixed = weft.contract %p, %k : (!pairs, !copy) -> !rows
    weft.yield %mixed : !rows
  }
  %y = weft.contract %attended, %bias : (!rows, !row) -> !column
  return %y : !column
}

// Weights that go elsewhere too have more of a gradient than their average tells.
// CHECK-LABEL: func.func @weights_with_another_use_are_found_again
// CHECK:         weft.kernel
// CHECK:           weft.softmax
// CHECK:         weft.kernel
// CHECK:           weft.softmax
func.func @weights_with_another_use_are_found_again(%ids: !ids {weft.range = "vocab"})
    -> (!column {weft.name = "y"}) attributes {weft.differentiate = "y"} {
  %table = weft.load @table : !table
  %bias = weft.load @bias : !row
  %h = weft.gather %table[vocab=9] at %ids : (!table, !ids) -> !rows
  %keys = weft.rename %h : (!rows) -> !copy
  %attended, %squares = weft.kernel(%h, %keys) strip seq : (!rows, !copy) -> (!rows, !column) {
  ^bb0(%q: !rows, %k: !copy):
    %scores = weft.contract %q, %k : (!rows, !copy) -> !pairs
    %p = weft.softmax %scores over seq$1 : (!pairs) -> !pairs
    %mixed = weft.contract %p, %k : (!pairs, !copy) -> !rows
    %own = weft.contract %p, %p : (!pairs, !pairs) -> !column
    weft.yield %mixed, %own : !rows, !column
  }
  %y = weft.contract %attended, %bias, %squares : (!rows, !row, !column) -> !column
  return %y : !column
}
