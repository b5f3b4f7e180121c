// Keys are printed in sorted order.
// RUN: weft-opt %s --weft-print-manifest -o /dev/null | FileCheck %s

!bias = !weft.tensor<f32, [width=4]>
!packed = !weft.tensor<f32, [tag=?, width=4], panel 16 depth 1>
!next = !weft.tensor<f32, [batch, past.next]>

module attributes {weft.interface = {
  model = "a \"quoted\" name",
  settings = {drop = 0.5, layers = -2, tied = true},
  tasks = [{gradient = @predict, over = #weft.dim<seq$1>}]
}} {
  // CHECK: {"dims":[{"kind":"fixed","name":"width","size":4},
  // CHECK-SAME: {"kind":"learned","name":"tag"},
  // CHECK-SAME: {"kind":"per_example","name":"seq"},
  // CHECK-SAME: {"kind":"per_example","name":"past"},
  // CHECK-SAME: {"formula":[{"constant":-1,"factors":{"past":1,"seq":3}}],"kind":"per_example","name":"offset"},
  // CHECK-SAME: {"follows":"past","formula":[{"constant":96,"factors":{}},{"constant":0,"factors":{"past":1,"seq":1}}],"kind":"per_example","name":"past.next"}],
  weft.dim width=4
  weft.dim tag=?
  weft.dim seq
  weft.dim past
  weft.dim offset is affine_map<(m, q)[r] -> (m + 2 * q + r - 1)> [past, seq, seq$1]
  weft.dim past.next is affine_map<(m, q) -> (96, m + q)> [past, seq] follows past

  // CHECK-SAME: "functions":[{"inputs":[
  // CHECK-SAME: {"name":"tags","range":"tag","type":{"batched":true,"dims":["seq"],"element":"int"}},
  // CHECK-SAME: {"name":"step","source":"step","type":{"batched":false,"dims":[],"element":"int"}}],
  // CHECK-SAME: "loads":["panels","bias"],"name":"predict",
  // CHECK-SAME: "outputs":[{"name":"pairs","type":{"batched":true,"dims":["seq","seq"],"element":"bool"}}],
  // CHECK-SAME: "prepare":"predict.prepare",
  // CHECK-SAME: "stores":[{"global":"cache","type":{"batched":true,"dims":["past.next"],"element":"real"}},
  // CHECK-SAME: {"global":"gradient/bias","type":
  func.func @predict(
      %tags: !weft.tensor<i32, [batch, seq]> {weft.name = "tags", weft.range = #weft.dim<tag=?>},
      %step: !weft.tensor<i32, []> {weft.name = "step", weft.source = "step"})
      -> (!weft.tensor<i1, [batch, seq, seq$1]> {weft.name = "pairs"})
      attributes {weft.prepare = @predict.prepare} {
    %panels = weft.load @panels : !packed
    %bias = weft.load @bias : !bias
    %again = weft.load @panels : !packed
    %rows = weft.constant 0.0 : f32 -> !next
    weft.store @cache, %rows : !next
    weft.store @"gradient/bias", %bias : !bias
    %pairs = weft.constant true -> !weft.tensor<i1, [batch, seq, seq$1]>
    return %pairs : !weft.tensor<i1, [batch, seq, seq$1]>
  }

  // CHECK-SAME: {"inputs":[],"loads":[],"name":"predict.prepare","outputs":[],"stores":[]}],
  func.func @predict.prepare() {
    return
  }

  // CHECK-SAME: "globals":[{"name":"bias","role":"parameter","type":{"batched":false,"dims":["width"],"element":"real"}},
  // CHECK-SAME: {"name":"gradient/bias","of":"bias","role":"gradient","type":
  // CHECK-SAME: {"name":"cache","role":"memory","type":{"batched":true,"dims":["past"],"element":"real"}},
  // CHECK-SAME: {"name":"panels","role":"derived","type":{"batched":false,"dims":["tag","width"],"element":"real","panel":16}}],
  weft.global parameter @bias : !bias
  weft.global gradient @"gradient/bias" of @bias : !bias
  weft.global memory @cache : !weft.tensor<f32, [batch, past]>
  weft.global derived @panels : !packed
}

// CHECK-SAME: "model":"a \"quoted\" name","settings":{"drop":0.5,"layers":-2,"tied":true},
// CHECK-SAME: "tasks":[{"gradient":"predict","over":{"dim":"seq"}}],"version":1}
