// RUN: weft-opt %s --split-input-file --verify-diagnostics

func.func @scores(%scores: !weft.tensor<f32, [seq]>, %values: !weft.tensor<f32, [key]>) {
  // expected-error @+1 {{expected dimension 'key' in the scores, found [seq]}}
  %y = weft.attention %scores, %values over key
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [key]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @values(%scores: !weft.tensor<f32, [key]>, %values: !weft.tensor<f32, [seq]>) {
  // expected-error @+1 {{expected dimension 'key' in the values, found [seq]}}
  %y = weft.attention %scores, %values over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]>
  return
}

// -----

func.func @keeps_key(%scores: !weft.tensor<f32, [key]>, %values: !weft.tensor<f32, [key]>) {
  // expected-error @+1 {{expected only dimensions of [] in the result, found 'key'}}
  %y = weft.attention %scores, %values over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>) -> !weft.tensor<f32, [key]>
  return
}

// -----

func.func @drops_mask_rows(%scores: !weft.tensor<f32, [key]>,
                           %values: !weft.tensor<f32, [key]>,
                           %visible: !weft.tensor<i1, [seq, key]>) {
  // expected-error @+1 {{expected dimension 'seq' in the result, found []}}
  %y = weft.attention %scores, %values over key where %visible
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>, !weft.tensor<i1, [seq, key]>)
      -> !weft.tensor<f32, []>
  return
}

// -----

func.func @ranks(%ranks: !weft.tensor<i32, []>) {
  // expected-error @+1 {{expected dimension 'seq' in the ranks, found []}}
  %content, %query = weft.permutation_mask %ranks from seq to key
      : (!weft.tensor<i32, []>) -> (!weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>)
  return
}

// -----

func.func @ranks_with_key(%ranks: !weft.tensor<i32, [seq, key]>) {
  // expected-error @+1 {{expected only dimensions of [seq] in the ranks, found 'key'}}
  %content, %query = weft.permutation_mask %ranks from seq to key
      : (!weft.tensor<i32, [seq, key]>)
      -> (!weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>)
  return
}

// -----

func.func @content_mask(%ranks: !weft.tensor<i32, [seq]>) {
  // expected-error @+1 {{expected dimension 'key' in the content mask, found [seq]}}
  %content, %query = weft.permutation_mask %ranks from seq to key
      : (!weft.tensor<i32, [seq]>) -> (!weft.tensor<i1, [seq]>, !weft.tensor<i1, [seq, key]>)
  return
}

// -----

func.func @query_mask(%ranks: !weft.tensor<i32, [seq]>) {
  // expected-error @+1 {{expected dimension 'seq' in the query mask, found [key]}}
  %content, %query = weft.permutation_mask %ranks from seq to key
      : (!weft.tensor<i32, [seq]>) -> (!weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [key]>)
  return
}

// -----

func.func @content_visible(%h: !weft.tensor<f32, [key]>,
                           %g: !weft.tensor<f32, [key]>,
                           %v: !weft.tensor<f32, [key]>,
                           %sees: !weft.tensor<i1, [seq]>,
                           %peeks: !weft.tensor<i1, [seq, key]>,
                           %at: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'key' in the content mask, found [seq]}}
  %content, %query = weft.two_stream content(%h where %sees) query(%g where %peeks at %at)
      values %v from seq over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>,
         !weft.tensor<i1, [seq]>, !weft.tensor<i1, [seq, key]>, !weft.tensor<i32, [target]>)
      -> (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [target]>)
  return
}

// -----

func.func @query_visible(%h: !weft.tensor<f32, [key]>,
                         %g: !weft.tensor<f32, [key]>,
                         %v: !weft.tensor<f32, [key]>,
                         %sees: !weft.tensor<i1, [seq, key]>,
                         %peeks: !weft.tensor<i1, [target, key]>,
                         %at: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'seq' in the query mask, found [target, key]}}
  %content, %query = weft.two_stream content(%h where %sees) query(%g where %peeks at %at)
      values %v from seq over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>,
         !weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [target, key]>, !weft.tensor<i32, [target]>)
      -> (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [target]>)
  return
}

// -----

func.func @content_scores(%h: !weft.tensor<f32, [seq]>,
                          %g: !weft.tensor<f32, [key]>,
                          %v: !weft.tensor<f32, [key]>,
                          %sees: !weft.tensor<i1, [seq, key]>,
                          %peeks: !weft.tensor<i1, [seq, key]>,
                          %at: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'key' in the content scores, found [seq]}}
  %content, %query = weft.two_stream content(%h where %sees) query(%g where %peeks at %at)
      values %v from seq over key
      : (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>,
         !weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>, !weft.tensor<i32, [target]>)
      -> (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [target]>)
  return
}

// -----

func.func @content_result(%h: !weft.tensor<f32, [key]>,
                          %g: !weft.tensor<f32, [key]>,
                          %v: !weft.tensor<f32, [key]>,
                          %sees: !weft.tensor<i1, [seq, key]>,
                          %peeks: !weft.tensor<i1, [seq, key]>,
                          %at: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'seq' in the content result, found []}}
  %content, %query = weft.two_stream content(%h where %sees) query(%g where %peeks at %at)
      values %v from seq over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>,
         !weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>, !weft.tensor<i32, [target]>)
      -> (!weft.tensor<f32, []>, !weft.tensor<f32, [target]>)
  return
}

// -----

func.func @query_result(%h: !weft.tensor<f32, [key]>,
                        %g: !weft.tensor<f32, [key]>,
                        %v: !weft.tensor<f32, [key]>,
                        %sees: !weft.tensor<i1, [seq, key]>,
                        %peeks: !weft.tensor<i1, [seq, key]>,
                        %at: !weft.tensor<i32, [target]>) {
  // expected-error @+1 {{expected dimension 'target' in the query result, found [seq]}}
  %content, %query = weft.two_stream content(%h where %sees) query(%g where %peeks at %at)
      values %v from seq over key
      : (!weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>, !weft.tensor<f32, [key]>,
         !weft.tensor<i1, [seq, key]>, !weft.tensor<i1, [seq, key]>, !weft.tensor<i32, [target]>)
      -> (!weft.tensor<f32, [seq]>, !weft.tensor<f32, [seq]>)
  return
}
