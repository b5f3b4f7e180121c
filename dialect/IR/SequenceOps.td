#ifndef WEFT_SEQUENCE_OPS_TD
#define WEFT_SEQUENCE_OPS_TD

include "dialect/IR/WeftBase.td"

def Weft_AttentionOp : Weft_Op<"attention", [Pure, AttrSizedOperandSegments]> {
  let summary = "A softmax of scores over keys, applied to values";
  let description = [{
    `result = sum over key of softmax(scores where visible) * keep * values`. `keep` holds the
    factors of dropout. A query that sees no key gives 0. `scores`, `visible` and `keep` only
    describe query-by-key tensors: the ops that compute them move into the attention kernel.
  }];
  let arguments = (ins Weft_RealTensor:$scores, Weft_RealTensor:$values, Weft_DimAttr:$key,
                       Optional<Weft_BoolTensor>:$visible, Optional<Weft_RealTensor>:$keep);
  let results = (outs Weft_RealTensor:$result);
  let assemblyFormat = [{
    $scores `,` $values `over` custom<Dim>($key) (`where` $visible^)? (`keep` $keep^)? attr-dict
    `:` functional-type(operands, $result)
  }];
}

def Weft_PermutationMaskOp : Weft_Op<"permutation_mask", [Pure]> {
  let summary = "What each position may see under a factorisation order";
  let description = [{
    `ranks` runs over `seq`, and the last `size(seq)` keys are those same tokens. Earlier keys are
    memory, which is always visible. Position `p` sees token `t` in the content stream when
    `ranks[t] <= ranks[p]`, and in the query stream when `ranks[t] < ranks[p]`.
  }];
  let arguments = (ins Weft_IntTensor:$ranks, Weft_DimAttr:$seq, Weft_DimAttr:$key);
  let results = (outs Weft_BoolTensor:$content, Weft_BoolTensor:$query);
  let assemblyFormat = [{
    $ranks `from` custom<Dim>($seq) `to` custom<Dim>($key) attr-dict `:`
    functional-type($ranks, results)
  }];
}

def Weft_TwoStreamOp : Weft_Op<"two_stream", [Pure, AttrSizedOperandSegments]> {
  let summary = "Content and query attention over one set of values";
  let description = [{
    Both masks run over `seq` and `key`. The content stream has a row for each position of `seq`.
    The query stream has one for each element of `at`, and reads its mask at that position.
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
}

def Weft_RecallOp : Weft_Op<"recall", [Pure]> {
  let summary = "The rows that earlier segments left in a memory, oldest first, with no gradient";
  let arguments = (ins FlatSymbolRefAttr:$memory);
  let results = (outs Weft_TensorType:$result);
  let assemblyFormat = "$memory attr-dict `:` qualified(type($result))";
}

def Weft_RememberOp : Weft_Op<"remember"> {
  let summary = "Appends the start of this segment to a memory, for the next call";
  let description = [{
    The memory becomes the last `limit` rows of itself followed by the first `reuse` rows of `rows`
    along `seq`. Without `reuse` all rows are appended, and without `limit` all are kept.
  }];
  let arguments = (ins FlatSymbolRefAttr:$memory, Weft_TensorType:$rows, Weft_DimAttr:$seq,
                       OptionalAttr<I64Attr>:$reuse, OptionalAttr<I64Attr>:$limit);
  let assemblyFormat = [{
    $memory `,` $rows `along` custom<Dim>($seq) (`reuse` $reuse^)? (`limit` $limit^)? attr-dict `:`
    qualified(type($rows))
  }];
}

#endif
