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
weft_import _ZN13sentencepiece4util6StatusC1Ev
weft_import _ZN13sentencepiece4util6StatusD1Ev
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
    SharedLibrary library = SharedLibrary::bundled(
        "libsentencepiece_train.so.0",
        "training a tokenizer needs SentencePiece; give --tokenizer, or install Debian's "
        "libsentencepiece0");
    for (ImportSlot *slot = sentencePieceImports; slot->name; ++slot)
      slot->address = library.find<void *>(slot->name);
    return true;
  }();
}

} // namespace weft::runtime
