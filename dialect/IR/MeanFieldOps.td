#ifndef WEFT_MEAN_FIELD_OPS_TD
#define WEFT_MEAN_FIELD_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_VariableOp : Weft_Op<"variable", [
    Pure, AllTypesMatch<["belief", "result"]>, Weft_Finite, Weft_Reference<>]> {
  let summary = "The present belief in a family of discrete random variables";
  let description = [{
    `result = belief` where `allowed`, and 0 elsewhere. There is one random variable for each
    position of the dimensions other than `values`, which is called its site.

    1. The belief has `values`.
    2. The belief has every dimension of `allowed`.

    ```mlir
    func.func @labels(%q: !weft.tensor<f32, [seq, label=4]>) {
      %z = weft.variable "z" %q over label=4 : (!weft.tensor<f32, [seq, label=4]>)
          -> !weft.tensor<f32, [seq, label=4]>
      return
    }
    ```

    Lives from the frontend until messages are derived, before any other pass.
  }];
  let arguments = (ins StrAttr:$name, Weft_RealTensor:$belief, Weft_DimAttr:$values,
                       Optional<Weft_BoolTensor>:$allowed);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $name $belief `over` custom<Dim>($values) (`where` $allowed^)? attr-dict `:`
    functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_FactorOp : Weft_Op<"factor", [
    Pure, AttrSizedOperandSegments, Weft_Finite, Weft_Reference<>]> {
  let summary = "The expected score of a family of factors, under independent beliefs";
  let description = [{
    `result = sum, over all positions where present, of terms[0][...] * terms[1][...] * ...`. A term
    is a *use* of a variable if it is a `weft.variable`, or gathers and renames of one. The other
    terms are the scores.

    1. Some term is a use of a variable.
    2. The terms have every dimension of `present`.
    3. The result is a scalar.

    Two uses of one variable must not meet at one site, for a variable is not independent of itself.
    The derivation of messages refuses a factor unless its indices or masks show that.

    ```mlir
    func.func @unary(%q: !weft.tensor<f32, [seq, label=4]>,
                     %scores: !weft.tensor<f32, [label=4]>) {
      %z = weft.variable "z" %q over label=4 : (!weft.tensor<f32, [seq, label=4]>)
          -> !weft.tensor<f32, [seq, label=4]>
      %score = weft.factor %z, %scores
          : (!weft.tensor<f32, [seq, label=4]>, !weft.tensor<f32, [label=4]>)
          -> !weft.tensor<f32, []>
      return
    }
    ```

    Lives from the frontend until messages are derived, before any other pass.
  }];
  let arguments = (ins Variadic<Weft_RealTensor>:$terms, Optional<Weft_BoolTensor>:$present);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $terms (`where` $present^)? attr-dict `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_MessageOp : Weft_Op<"message", [
    Pure, AllTypesMatch<["variable", "result"]>, Weft_Finite, Weft_Reference<>]> {
  let summary = "A mean-field update: the logits that a variable's factors give it";
  let description = [{
    `result = d (factors[0] + factors[1] + ...) / d belief`, where `belief` is that of `variable`.
    It is 0 at values that are not allowed.

    1. `variable` is a `weft.variable`.
    2. Each of `factors` is a `weft.factor` that uses it.

    ```mlir
    func.func @update(%q: !weft.tensor<f32, [label=4]>, %scores: !weft.tensor<f32, [label=4]>) {
      %z = weft.variable "z" %q over label=4 : (!weft.tensor<f32, [label=4]>)
          -> !weft.tensor<f32, [label=4]>
      %score = weft.factor %z, %scores
          : (!weft.tensor<f32, [label=4]>, !weft.tensor<f32, [label=4]>) -> !weft.tensor<f32, []>
      %logits = weft.message %z from %score
          : (!weft.tensor<f32, [label=4]>, !weft.tensor<f32, []>) -> !weft.tensor<f32, [label=4]>
      return
    }
    ```

    Lives from the frontend until messages are derived, before any other pass.
  }];
  let arguments = (ins Weft_RealTensor:$variable, Variadic<Weft_RealTensor>:$factors);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $variable `from` $factors attr-dict `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

#endif
