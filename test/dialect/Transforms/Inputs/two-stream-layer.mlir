// One layer of two-stream attention with memory, relative positions, segments and dropout.

!int = !weft.tensor<i32, []>
!seq = !weft.tensor<i32, [seq]>
!key = !weft.tensor<i32, [key]>
!target = !weft.tensor<i32, [target]>
!offset = !weft.tensor<i32, [offset]>
!embedding = !weft.tensor<f32, [vocab=11, width=5]>
!projection = !weft.tensor<f32, [width=5, head=2, depth=3]>
!relations = !weft.tensor<f32, [relation=2, head=2, depth=3]>
!cache = !weft.tensor<f32, [past, width=5]>
!rows = !weft.tensor<f32, [seq, width=5]>
!context = !weft.tensor<f32, [key, width=5]>
!queries = !weft.tensor<f32, [seq, head=2, depth=3]>
!targetQueries = !weft.tensor<f32, [target, head=2, depth=3]>
!keys = !weft.tensor<f32, [key, head=2, depth=3]>
!distances = !weft.tensor<f32, [offset, width=5]>
!positions = !weft.tensor<f32, [offset, head=2, depth=3]>
!scores = !weft.tensor<f32, [seq, key, head=2]>
!targetScores = !weft.tensor<f32, [target, key, head=2]>
!byOffset = !weft.tensor<f32, [seq, offset, head=2]>
!targetByOffset = !weft.tensor<f32, [target, offset, head=2]>
!byRelation = !weft.tensor<f32, [seq, head=2, relation=2]>
!pairs = !weft.tensor<i32, [seq, key]>
!targetPairs = !weft.tensor<i32, [target, key]>
!mask = !weft.tensor<i1, [seq, key]>

weft.dim vocab=11
weft.dim width=5
weft.dim head=2
weft.dim depth=3
weft.dim relation=2
weft.dim seq
weft.dim target
weft.dim past
weft.dim key is affine_map<(past, seq) -> (past + seq)> [past, seq]
weft.dim offset is affine_map<(seq, key) -> (seq + key - 1)> [seq, key]

weft.global parameter @embedding : !embedding
weft.global parameter @wq : !projection
weft.global parameter @wk : !projection
weft.global parameter @wv : !projection
weft.global parameter @wr : !projection
weft.global parameter @relations : !relations
weft.global gradient @"gradient/embedding" of @embedding : !embedding
weft.global gradient @"gradient/wq" of @wq : !projection
weft.global gradient @"gradient/wk" of @wk : !projection
weft.global gradient @"gradient/wv" of @wv : !projection
weft.global gradient @"gradient/wr" of @wr : !projection
weft.global gradient @"gradient/relations" of @relations : !relations
weft.global memory @cache : !cache

func.func @layer(%tokens: !seq {weft.name = "tokens", weft.range = "vocab"},
                 %segments: !seq {weft.name = "segments"},
                 %ranks: !seq {weft.name = "ranks"},
                 %targets: !target {weft.name = "targets", weft.range = "seq"},
                 %seed: !int {weft.name = "key", weft.source = "example_key"})
    -> (!weft.tensor<f32, [target]> {weft.name = "loss"}) attributes {weft.differentiate = "loss"} {
  %embedding = weft.load @embedding : !embedding
  %wq = weft.load @wq : !projection
  %wk = weft.load @wk : !projection
  %wv = weft.load @wv : !projection
  %wr = weft.load @wr : !projection
  %relations = weft.load @relations : !relations
  %cache = weft.recall @cache : !cache

  %h = weft.gather %embedding[vocab=11] at %tokens : (!embedding, !seq) -> !rows
  weft.remember @cache, %h along seq reuse 3 limit 4 : !rows
  %context = weft.join key of [past, seq] %cache, %h : (!cache, !rows) -> !context
  %q = weft.contract %h, %wq : (!rows, !projection) -> !queries
  %k = weft.contract %context, %wk : (!context, !projection) -> !keys
  %v = weft.contract %context, %wv : (!context, !projection) -> !keys
  %g = weft.gather %q[seq] at %targets : (!queries, !target) -> !targetQueries

  %offset = weft.iota : !offset
  %column = weft.iota : !weft.tensor<i32, [width=5]>
  %distances = weft.map(%offset, %column) : (!offset, !weft.tensor<i32, [width=5]>) -> !distances {
  ^bb0(%o: i32, %c: i32):
    %product = arith.muli %o, %c : i32
    %angle = arith.sitofp %product : i32 to f32
    %wave = math.cos %angle : f32
    weft.yield %wave : f32
  }
  %r = weft.contract %distances, %wr : (!distances, !projection) -> !positions

  %position = weft.iota : !seq
  %key = weft.iota : !key
  %keys = weft.size key : !int
  %one = weft.constant 1 : i32 -> !int
  %back = weft.map(%keys, %key, %one) : (!int, !key, !int) -> !key {
  ^bb0(%n: i32, %j: i32, %c: i32):
    %last = arith.subi %n, %c : i32
    %distance = arith.subi %last, %j : i32
    weft.yield %distance : i32
  }
  %shift = weft.map(%position, %back) : (!seq, !key) -> !pairs {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    weft.yield %sum : i32
  }
  %targetShift = weft.map(%targets, %back) : (!target, !key) -> !targetPairs {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    weft.yield %sum : i32
  }

  %zero = weft.constant 0 : i32 -> !int
  %keySegments = weft.join key of [past, seq] %zero, %segments : (!int, !seq) -> !key
  %crosses = weft.map(%segments, %keySegments) : (!seq, !key) -> !pairs {
  ^bb0(%a: i32, %b: i32):
    %differ = arith.cmpi ne, %a, %b : i32
    %relation = arith.extui %differ : i1 to i32
    weft.yield %relation : i32
  }

  %byContent = weft.contract %q, %k : (!queries, !keys) -> !scores
  %byOffset = weft.contract %q, %r : (!queries, !positions) -> !byOffset
  %byPosition = weft.gather %byOffset[offset] at %shift : (!byOffset, !pairs) -> !scores
  %byRelation = weft.contract %q, %relations : (!queries, !relations) -> !byRelation
  %bySegment = weft.gather %byRelation[relation=2] at %crosses : (!byRelation, !pairs) -> !scores
  %scores = weft.map(%byContent, %byPosition, %bySegment) : (!scores, !scores, !scores) -> !scores {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %two = arith.addf %a, %b : f32
    %three = arith.addf %two, %c : f32
    %root = arith.constant 2.0 : f32
    %score = arith.divf %three, %root : f32
    weft.yield %score : f32
  }
  %targetByOffset = weft.contract %g, %r : (!targetQueries, !positions) -> !targetByOffset
  %targetScores = weft.gather %targetByOffset[offset] at %targetShift
      : (!targetByOffset, !targetPairs) -> !targetScores

  %draw = weft.random %seed site 7 : (!int) -> !scores
  %keep = weft.map(%draw) : (!scores) -> !scores {
  ^bb0(%u: f32):
    %rate = arith.constant 0.2 : f32
    %dropped = arith.cmpf olt, %u, %rate : f32
    %none = arith.constant 0.0 : f32
    %scale = arith.constant 1.25 : f32
    %factor = arith.select %dropped, %none, %scale : f32
    weft.yield %factor : f32
  }

  %contentMask, %queryMask = weft.permutation_mask %ranks from seq to key : (!seq) -> (!mask, !mask)
  %content, %query = weft.two_stream content(%scores where %contentMask keep %keep)
      query(%targetScores where %queryMask at %targets) values %v from seq over key
      : (!scores, !targetScores, !keys, !mask, !mask, !target, !scores) -> (!queries, !targetQueries)
  %loss = weft.contract %content, %query, %g
      : (!queries, !targetQueries, !targetQueries) -> !weft.tensor<f32, [target]>
  return %loss : !weft.tensor<f32, [target]>
}
