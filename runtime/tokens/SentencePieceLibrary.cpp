#include "runtime/tokens/SentencePieceLibrary.h"

#include "runtime/support/SharedLibrary.h"

// The library has only a C++ interface, whose destructors the compiler calls by itself. So each of
// its functions that we use is defined here as a jump through a table, as a linker's would be.
// A function that the list lacks is an undefined symbol when Weft is built.
#ifdef __aarch64__
#define WEFT_JUMP_THROUGH_SLOT "adrp x16, 1b\n ldr x16, [x16, :lo12:1b]\n br x16\n"
#else
#define WEFT_JUMP_THROUGH_SLOT "jmp *1b(%rip)\n"
#endif

asm(R"(
.macro weft_import name
  .pushsection .rodata.weft_imports, "a"
  2: .asciz "\name"
  .popsection
  1: .quad 0, 2b
  .pushsection .text.weft_imports, "ax"
  .p2align 2
  .globl \name
  .hidden \name
  .type \name, %function
  \name:
)" WEFT_JUMP_THROUGH_SLOT R"(
  .popsection
.endm

.pushsection .data.weft_imports, "aw"
.p2align 3
.globl sentencePieceImports
.hidden sentencePieceImports
sentencePieceImports:
weft_import _ZN13sentencepiece20SentencePieceTrainer5TrainERKSt13unordered_mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_St4hashIS7_ESt8equal_toIS7_ESaISt4pairIKS7_S7_EEEPNS_16SentenceIteratorEPS7_
weft_import _ZN13sentencepiece22SentencePieceProcessor23LoadFromSerializedProtoESt17basic_string_viewIcSt11char_traitsIcEE
weft_import _ZN13sentencepiece22SentencePieceProcessorC1Ev
weft_import _ZN13sentencepiece22SentencePieceProcessorD1Ev
weft_import _ZN13sentencepiece26ImmutableSentencePieceText13mutable_protoEv
weft_import _ZN13sentencepiece26ImmutableSentencePieceTextC1Ev
weft_import _ZN13sentencepiece26ImmutableSentencePieceTextD1Ev
weft_import _ZN13sentencepiece4util6StatusC1Ev
weft_import _ZN13sentencepiece4util6StatusD1Ev
weft_import _ZNK13sentencepiece22SentencePieceProcessor12GetPieceSizeEv
weft_import _ZNK13sentencepiece22SentencePieceProcessor6EncodeESt17basic_string_viewIcSt11char_traitsIcEEPNS_17SentencePieceTextE
weft_import _ZNK13sentencepiece22SentencePieceProcessor6IsByteEi
weft_import _ZNK13sentencepiece22SentencePieceProcessor6unk_idEv
weft_import _ZNK13sentencepiece22SentencePieceProcessor8GetScoreEi
weft_import _ZNK13sentencepiece22SentencePieceProcessor9IdToPieceB5cxx11Ei
weft_import _ZNK13sentencepiece22SentencePieceProcessor9IsControlEi
weft_import _ZNK13sentencepiece22SentencePieceProcessor9PieceToIdESt17basic_string_viewIcSt11char_traitsIcEE
weft_import _ZNK13sentencepiece26ImmutableSentencePieceText6piecesEv
weft_import _ZNK13sentencepiece49ImmutableSentencePieceText_ImmutableSentencePiece2idEv
weft_import _ZNK13sentencepiece49ImmutableSentencePieceText_ImmutableSentencePiece3endEv
weft_import _ZNK13sentencepiece49ImmutableSentencePieceText_ImmutableSentencePiece5beginEv
weft_import _ZNK13sentencepiece4util6Status13error_messageEv
.quad 0, 0
.popsection
)");

namespace weft::runtime {

// NOLINTNEXTLINE(misc-use-internal-linkage): the table that it describes is external.
struct ImportSlot {
  void *address;
  const char *name;
};

/// Ends with a null name.
extern "C" ImportSlot sentencePieceImports[];

void loadSentencePieceLibrary() {
  [[maybe_unused]] static const bool isLoaded = [] {
    // The trainer's library brings the other with it.
    SharedLibrary library("libsentencepiece_train.so.0",
                          "this tokenizer needs SentencePiece; install Debian's libsentencepiece0");
    for (ImportSlot *slot = sentencePieceImports; slot->name; ++slot)
      slot->address = library.find<void *>(slot->name);
    return true;
  }();
}

} // namespace weft::runtime
