// RUN: weft-opt %s --weft-evaluate="function=echo seed=1" -o /dev/null > %t.first
// RUN: weft-opt %s --weft-evaluate="function=echo seed=1" -o /dev/null | diff - %t.first
// RUN: weft-opt %s --weft-evaluate="function=echo seed=2" -o /dev/null | not diff - %t.first
// RUN: FileCheck %s --input-file=%t.first --implicit-check-not=@other
// CHECK: @echo

// RUN: not weft-opt %s --weft-evaluate=sizes=seq:x 2>&1 | FileCheck %s --check-prefix=SPELLING
// SPELLING: expected sizes such as 'seq:3:0:2', found 'seq:x'

// RUN: not weft-opt %s --weft-evaluate=sizes=seq:1:2,past:1:2:3 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNEVEN
// UNEVEN: expected 1 or 3 sizes for 'seq', found 2

// RUN: not weft-opt %s --weft-check-preserved 2>&1 | FileCheck %s --check-prefix=PIPELINE
// PIPELINE: cannot run the pipeline ''

func.func @echo(%x: !weft.tensor<f32, [seq]>) -> !weft.tensor<f32, [seq]> {
  return %x : !weft.tensor<f32, [seq]>
}

func.func @other() {
  return
}
