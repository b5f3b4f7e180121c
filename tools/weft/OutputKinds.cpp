#include "tools/weft/OutputKinds.h"

#include "tools/weft/Header.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Regex.h"

namespace weft::tools {

namespace {

using llvm::StringRef;
using runtime::OutputKind;

/// A program has this table as a global symbol. In a library, and so in a user's program that links
/// one, it is local.
constexpr StringRef kVariantsSymbol = "weft_variants";

/// The binding of the symbol `name`, if `contents` are an ELF file that defines it.
std::optional<uint8_t> bindingOf(StringRef name, StringRef contents) {
  auto object = llvm::expectedToOptional(
      llvm::object::ObjectFile::createELFObjectFile(llvm::MemoryBufferRef(contents, "")));
  if (!object)
    return std::nullopt;
  auto &file = llvm::cast<llvm::object::ELFObjectFileBase>(**object);
  for (auto symbols : {file.symbols(), file.getDynamicSymbolIterators()})
    for (llvm::object::ELFSymbolRef symbol : symbols)
      if (llvm::expectedToOptional(symbol.getName()) == name &&
          !(llvm::expectedToOptional(symbol.getFlags()).value_or(0) &
            llvm::object::SymbolRef::SF_Undefined))
        return symbol.getBinding();
  return std::nullopt;
}

bool isProgram(StringRef contents) {
  if (std::optional<uint8_t> binding = bindingOf(kVariantsSymbol, contents))
    return binding == llvm::ELF::STB_GLOBAL;
  // Stripped, it still has its help and its manifest, and lacks the messages of the C interface.
  return contents.starts_with(llvm::ELF::ElfMagic) && contents.contains("', built by Weft.") &&
         contents.contains(R"("globals":[)") && !contents.contains("has no backward pass");
}

bool isSharedLibrary(StringRef contents) {
  return bindingOf("weft_open", contents) == llvm::ELF::STB_GLOBAL &&
         !bindingOf("_start", contents) && contents.contains(R"("globals":[)");
}

/// One to which the user added a member is the user's.
bool isArchive(StringRef contents) {
  auto archive =
      llvm::expectedToOptional(llvm::object::Archive::create(llvm::MemoryBufferRef(contents, "")));
  if (!archive || (*archive)->isThin())
    return false;
  std::vector<StringRef> members;
  llvm::Error error = llvm::Error::success();
  for (const llvm::object::Archive::Child &member : (*archive)->children(error))
    members.push_back(llvm::expectedToOptional(member.getBuffer()).value_or(""));
  return !llvm::errorToBool(std::move(error)) && members.size() == 1 &&
         bindingOf(kVariantsSymbol, members.front()) == llvm::ELF::STB_LOCAL;
}

bool isStage(StringRef text) {
  constexpr size_t kOpeningBytes = 4096;
  static const llvm::Regex opening("^(#: [^\n]*\\.weft\n"
                                   "|# A variable's name stands for its belief"
                                   "|(weft-[a-z-]+\n){2}"
                                   "|[0-9]+ routines?\n"
                                   "|module \\{\n  llvm\\.[^\n]*@weft"
                                   "|(//|;) weft_kernel_)");
  bool isHalidesPage = text.ltrim().starts_with("<") && text.contains("weft_kernel_") &&
                       text.contains("ir-code-pane");
  bool isHost = text.starts_with("module {") && text.contains(R"(host.launch "weft_kernel_)");
  return !runtime::isEditedSinceSeal(text) &&
         (runtime::hasSeal(text) || opening.match(text.take_front(kOpeningBytes)) ||
          isHalidesPage || isHost);
}

/// A schedule that Weft wrote need not have a seal. Unlike one written by hand, it has the
/// source line of each rule in a comment, and no other comment.
bool isPrintedSchedule(StringRef text) {
  static const llvm::Regex rule("^ +[^#]*\\{[^#]*  # [^ ].*:[0-9]+$");
  int rules = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    if (rule.match(line))
      ++rules;
    else if (line.contains('#') || (line.contains('{') && !line.starts_with("for ")))
      return false;
  }
  return rules > 0;
}

bool isSchedule(StringRef text) {
  return text.starts_with("schedule version ") &&
         (runtime::hasSeal(text) ? !runtime::isEditedSinceSeal(text) : isPrintedSchedule(text));
}

} // namespace

OutputKind programOutput() { return {"a program that Weft built", isProgram}; }

OutputKind sharedLibraryOutput() { return {"a shared library that Weft built", isSharedLibrary}; }

OutputKind archiveOutput() { return {"a static library that Weft built", isArchive}; }

OutputKind headerOutput() {
  return {"the header of a library that Weft built",
          [](StringRef text) { return text.starts_with(kHeaderMark); }};
}

OutputKind stageOutput() { return {"a stage as --emit wrote it", isStage}; }

OutputKind scheduleOutput() { return {"a schedule as Weft wrote it", isSchedule}; }

OutputKind choicesOutput() {
  return {"a list that --choices wrote",
          [](StringRef text) { return text.starts_with(R"({"choices":[)"); }};
}

OutputKind reportOutput() {
  return {"a page that 'weft report' wrote", [](StringRef text) {
            constexpr size_t kHeadBytes = 256;
            return text.take_front(kHeadBytes).contains(R"(name="generator" content="weft report)");
          }};
}

} // namespace weft::tools
