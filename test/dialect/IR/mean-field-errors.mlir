// RUN: weft-opt %s --split-input-file --verify-diagnostics

!belief = !weft.tensor<f32, [seq, label=4]>
func.func @values(%q: !belief) {
  // expected-error @+1 {{expected dimension 'tag=2' in the belief, found [seq, label=4]}}
  %z = weft.variable "z" %q over tag=2 : (!belief) -> !belief
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
func.func @allowed(%q: !belief, %mask: !weft.tensor<i1, [key]>) {
  // expected-error @+1 {{expected only dimensions of [seq, label=4] in the mask, found 'key'}}
  %z = weft.variable "z" %q over label=4 where %mask : (!belief, !weft.tensor<i1, [key]>) -> !belief
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
func.func @no_variable(%q: !belief) {
  // expected-error @+1 {{expected a use of a 'weft.variable' among the terms, found only scores}}
  %score = weft.factor %q, %q : (!belief, !belief) -> !weft.tensor<f32, []>
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
func.func @present(%q: !belief, %mask: !weft.tensor<i1, [key]>) {
  %z = weft.variable "z" %q over label=4 : (!belief) -> !belief
  // expected-error @+1 {{expected only dimensions of [seq, label=4] in the mask, found 'key'}}
  %score = weft.factor %z where %mask : (!belief, !weft.tensor<i1, [key]>) -> !weft.tensor<f32, []>
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
func.func @scalar(%q: !belief) {
  %z = weft.variable "z" %q over label=4 : (!belief) -> !belief
  // expected-error @+1 {{expected only dimensions of [] in the result, found 'seq'}}
  %score = weft.factor %z : (!belief) -> !weft.tensor<f32, [seq]>
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
!score = !weft.tensor<f32, []>
func.func @to_a_tensor(%q: !belief, %score: !score) {
  // expected-error @+1 {{expected the result of a 'weft.variable' as the variable}}
  %logits = weft.message %q from %score : (!belief, !score) -> !belief
  return
}

// -----

!belief = !weft.tensor<f32, [seq, label=4]>
!score = !weft.tensor<f32, []>
func.func @from_a_stranger(%q: !belief) {
  %y = weft.variable "y" %q over label=4 : (!belief) -> !belief
  %z = weft.variable "z" %q over label=4 : (!belief) -> !belief
  %score = weft.factor %y : (!belief) -> !score
  // expected-error @+1 {{expected factor 0 to be a 'weft.factor' that uses 'z'}}
  %logits = weft.message %z from %score : (!belief, !score) -> !belief
  return
}
