#ifndef WEFT_SEQUENCE_OPS_TD
#define WEFT_SEQUENCE_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_AttentionOp : Weft_Op<"attention", [
    Pure, AttrSizedOperandSegments, Weft_Finite, Weft_Reference<>]> {
  let summary = "A softmax of scores over keys, applied to values";
  let description = [{
    `result = sum over key of softmax(scores where visible) * keep * values`. `keep` holds the
    factors of dropout. A query that sees no key gives 0. `scores`, `visible` and `keep` only
    describe query-by-key tensors: the ops that compute them move into the attention kernel.

    1. The scores and the values have `key`.
    2. The result has every dimension of the operands but `key`.

    ```mlir
    func.func @attend(%scores: !weft.tensor<f32, [seq, key]>, %values: !weft.tensor<f32, [key]>) {
      %y = weft.attention %scores, %values over key
          : (!weft.tensor<f32, [seq, key]>, !weft.tensor<f32, [key]>) -> !weft.tensor<f32, [seq]>
      return
    }
    ```

    Lives from the frontend until it is outlined into a `weft.kernel`, before batching.
  }];
  let arguments = (ins Weft_RealTensor:$scores, Weft_RealTensor:$values, Weft_DimAttr:$key,
                       Optional<Weft_BoolTensor>:$visible, Optional<Weft_RealTensor>:$keep);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $scores `,` $values `over` custom<Dim>($key) (`where` $visible^)? (`keep` $keep^)? attr-dict
    `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def Weft_PermutationMaskOp : Weft_Op<"permutation_mask", [Pure, Weft_Expand<>, Weft_Reference<>]> {
  let summary = "What each position may see under a factorisation order";
  let description = [{
    `ranks` runs over `seq`, and the last `size(seq)` keys are those same tokens. Earlier keys are
    memory, which is always visible. Position `p` sees token `t` in the content stream when
    `ranks[t] <= ranks[p]`, and in the query stream when `ranks[t] < ranks[p]`.

    1. The ranks have `seq` and lack `key`.
    2. Both results have the ranks' dimensions and `key`.

    ```mlir
    func.func @order(%ranks: !weft.tensor<i32, [seq]>) {
      %content, %query = weft.permutation_mask %ranks from seq to key
          : (!weft.tensor<i32, [seq]>)
          -> (!weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>)
      return
    }
    ```

    Lives from the frontend until it is expanded, before batching. It then compares each position's
    rank with a rank for each key, which is the lowest integer on memory.
  }];
  let arguments = (ins Weft_IntTensor:$ranks, Weft_DimAttr:$seq, Weft_DimAttr:$key);
  let results = (outs Weft_BoolTensor:$content, Weft_BoolTensor:$query);
  let assemblyFormat = [{
    $ranks `from` custom<Dim>($seq) `to` custom<Dim>($key) attr-dict `:`
    functional-type($ranks, results)
  }];
  let hasVerifier = 1;
}

def Weft_TwoStreamOp : Weft_Op<"two_stream", [
    Pure, AttrSizedOperandSegments, Weft_Expand<>, Weft_Finite, Weft_Reference<>]> {
  let summary = "Content and query attention over one set of values";
  let description = [{
    `content = attention(content_scores, values where content_visible keep content_keep)` and `query
    = attention(query_scores, values where query_visible[seq: at] keep query_keep)`. The content
    stream has a row for each position of `seq`. The query stream has one for each element of `at`,
    and reads its mask at that position.

    1. Both scores and the values have `key`. Both masks have `seq` and `key`.
    2. Each result has every dimension of its stream's operands but `key`. In the query's mask, the
       dimensions of `at` stand for `seq`.

    ```mlir
    func.func @streams(%h: !weft.tensor<f32, [seq, key]>,
                       %g: !weft.tensor<f32, [target, key]>,
                       %v: !weft.tensor<f32, [key]>,
                       %mask: !weft.tensor<i1, [seq, key]>,
                       %at: !weft.tensor<i32, [target]>) {
      %content, %query = weft.two_stream content(%h where %mask) query(%g where %mask at %at)
          values %v from seq over key
          : (!weft.tensor<f32, [seq, key]>, !weft.tensor<f32, [target, key]>,
             !weft.tensor<f32, [key]>, !weft.tensor<i1, [seq, key]>,
             !weft.tensor<i1, [seq, key]>, !weft.tensor<i32, [target]>)
          -> (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [target]>)
      return
    }
    ```

    Lives from the frontend until it is expanded into two `weft.attention`. The query stream's mask
    is computed at the targets, not read from a whole mask.
  }];
  let arguments = (ins Weft_RealTensor:$content_scores, Weft_RealTensor:$query_scores,
                       Weft_RealTensor:$values, Weft_BoolTensor:$content_visible,
                       Weft_BoolTensor:$query_visible, Weft_IntTensor:$at, Weft_DimAttr:$seq,
                       Weft_DimAttr:$key, Optional<Weft_RealTensor>:$content_keep,
                       Optional<Weft_RealTensor>:$query_keep);
  let results = (outs Weft_RealTensor:$content, Weft_RealTensor:$query);
  let assemblyFormat = [{
    `content` `(` $content_scores `where` $content_visible (`keep` $content_keep^)? `)`
    `query` `(` $query_scores `where` $query_visible `at` $at (`keep` $query_keep^)? `)`
    `values` $values `from` custom<Dim>($seq) `over` custom<Dim>($key) attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Weft_RecallOp : Weft_Op<"recall", [Pure, Weft_UsesGlobal, Weft_Finite, Weft_UsesFrame]> {
  let summary = "The rows that earlier segments left in a memory, oldest first, with no gradient";
  let description = [{
    `result = stop_gradient(memory)`, as the memory was when the call began.

    1. `memory` names a memory of the result's type.

    ```mlir
    weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
    func.func @earlier() {
      %rows = weft.recall @cache : !weft.tensor<f32, [past, width=4]>
      return
    }
    ```

    Lives from the frontend until memory is expanded into loads and stores.
  }];
  let arguments = (ins FlatSymbolRefAttr:$memory);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$memory attr-dict `:` qualified(type($result))";
}

def Weft_RememberOp : Weft_Op<"remember", [Weft_UsesGlobal, Weft_UsesFrame]> {
  let summary = "Appends the start of this segment to a memory, for the next call";
  let description = [{
    The memory becomes the last `limit` rows of itself followed by the first `reuse` rows of `rows`
    along `seq`. Without `reuse` all rows are appended, and without `limit` all are kept.

    1. `memory` names a memory.
    2. The rows have the memory's element type and dimensions, with `seq` for the memory's own.
    3. `reuse` and `limit` are not negative.
    4. A function stores or remembers a global at most once.

    ```mlir
    weft.global memory @cache : !weft.tensor<f32, [past, width=4]>
    func.func @keep(%h: !weft.tensor<f32, [seq, width=4]>) {
      weft.remember @cache, %h along seq reuse 64 limit 96 : !weft.tensor<f32, [seq, width=4]>
      return
    }
    ```

    Lives from the frontend until memory is expanded into loads and stores.
  }];
  let arguments = (ins FlatSymbolRefAttr:$memory, Weft_TensorType:$rows, Weft_DimAttr:$seq,
                       OptionalAttr<I64Attr>:$reuse, OptionalAttr<I64Attr>:$limit);
  let assemblyFormat = [{
    $memory `,` $rows `along` custom<Dim>($seq) (`reuse` $reuse^)? (`limit` $limit^)? attr-dict `:`
    qualified(type($rows))
  }];
  let hasVerifier = 1;
}

#endif
