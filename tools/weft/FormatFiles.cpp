#include "tools/weft/FormatFiles.h"

#include "editor/format/Format.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"

#include <unistd.h>

namespace weft::tools {

/// A link stays a link, and the file keeps its permissions.
static void replaceContents(const std::string &path, std::string_view bytes) {
  if (access(path.c_str(), W_OK) != 0)
    runtime::failSystem(path, "write");
  std::filesystem::path target = std::filesystem::canonical(path);
  runtime::AtomicFile draft(target);
  std::filesystem::permissions(draft.draftPath(), std::filesystem::status(target).permissions());
  draft.write(bytes);
  draft.commit();
}

static std::string encodeAgain(const std::string &text, const std::string &encoding,
                               const std::string &name) {
  std::optional<std::string> bytes =
      encoding.empty() ? text : frontend::convertEncoding(text, "UTF-8", encoding);
  if (!bytes)
    runtime::fail("{}: cannot write this file with --encoding {}", name, encoding);
  return *bytes;
}

/// Tells whether the file is now as it should be.
static bool formatFile(const std::string &path, const FormatFlags &flags) {
  bool isPiped = path == "-";
  frontend::SourceFile file{isPiped ? "standard input" : path, ""};
  frontend::Diagnostics diagnostics;
  std::optional<std::string> contents =
      isPiped ? frontend::readContents(stdin, file.path, flags.encoding, diagnostics)
              : frontend::readContents(path, flags.encoding, diagnostics);
  std::optional<std::string> text =
      contents ? frontend::cleanText(*contents, file.path, diagnostics) : std::nullopt;
  if (text) {
    file.text = std::move(*text);
    text = editor::formatSource(file, *contents, diagnostics);
  }
  if (!text) {
    diagnostics.print();
    return false;
  }

  bool changes = text != contents;
  if (flags.onlyChecks) {
    if (changes)
      runtime::emitText(file.path + "\n");
    return !changes;
  }
  if (isPiped)
    runtime::emitText(encodeAgain(*text, flags.encoding, file.path));
  else if (changes)
    replaceContents(path, encodeAgain(*text, flags.encoding, file.path));
  return true;
}

int formatFiles(const FormatFlags &flags) {
  bool allDone = true;
  for (const std::string &path : flags.paths) {
    try {
      allDone &= formatFile(path, flags);
    } catch (const runtime::UserError &error) {
      runtime::tell(runtime::formatted("error: {}", error.what()));
      allDone = false;
    }
  }
  return allDone ? 0 : 1;
}

} // namespace weft::tools
