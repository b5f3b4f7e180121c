// RUN: weft-opt %s --weft-derive-messages --verify-diagnostics

!belief = !weft.tensor<f32, [seq, label=4]>
!other = !weft.tensor<f32, [seq$1, label=4]>

func.func @all_pairs(%q: !belief) -> !weft.tensor<f32, []> {
  %z = weft.variable "z" %q over label=4 : (!belief) -> !belief
  %again = weft.rename %z : (!belief) -> !other
  // expected-error @+1 {{may use 'z' twice at one site, in terms 0 and 1}}
  %score = weft.factor %z, %again : (!belief, !other) -> !weft.tensor<f32, []>
  return %score : !weft.tensor<f32, []>
}
