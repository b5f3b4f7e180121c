#include "frontend/Source.h"

#include "frontend/Diagnostics.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/JSON.h"

#include <cstdio>
#include <iconv.h>
#include <memory>

namespace weft::frontend {

/// Reads one byte past the limit, so that a pipe is bounded too. Sets `errno` on failure.
static std::optional<std::string> readBytes(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file)
    return std::nullopt;
  std::string bytes(kMaxSourceBytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()))
    return std::nullopt;
  return bytes;
}

static std::optional<std::string> convertToUtf8(std::string bytes, const std::string &encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return std::nullopt;
  std::string text(4 * bytes.size(), '\0');
  char *in = bytes.data();
  char *out = text.data();
  size_t inLeft = bytes.size();
  size_t outLeft = text.size();
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft != 0)
    return std::nullopt;
  text.resize(text.size() - outLeft);
  return text;
}

static std::string unifyLineEnds(llvm::StringRef text) {
  std::string result;
  result.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i)
    if (!text.substr(i).starts_with("\r\n"))
      result += text[i] == '\r' ? '\n' : text[i];
  return result;
}

std::optional<std::string> readText(const std::string &path, const std::string &encoding,
                                    Diagnostics &diagnostics) {
  auto refuse = [&](Fault fault, const std::string &place, const llvm::Twine &message) {
    diagnostics.report(fault, place, message);
    return std::nullopt;
  };
  std::optional<std::string> bytes = readBytes(path);
  if (!bytes)
    return refuse(Fault::UnreadableFile, path, "cannot read this file: " + llvm::sys::StrError());
  if (bytes->size() > kMaxSourceBytes)
    return refuse(Fault::Limit, path, "this file is larger than the limit of 4 MiB");
  if (!encoding.empty())
    bytes = convertToUtf8(*bytes, encoding);
  if (!bytes)
    return refuse(Fault::Encoding, path, "cannot read this file with --encoding " + encoding);

  llvm::StringRef text = *bytes;
  text.consume_front("\xEF\xBB\xBF");
  // UTF-16 with no byte-order mark is valid UTF-8, but full of zeros.
  size_t bad = text.find('\0');
  if (!llvm::json::isUTF8(text, &bad) || bad != llvm::StringRef::npos)
    return refuse(Fault::Encoding,
                  path + ":" + std::to_string(text.take_front(bad).count('\n') + 1),
                  "this is not UTF-8 text; save it as UTF-8, or name its encoding with --encoding");
  if (text.trim().empty())
    return refuse(Fault::EmptyFile, path, "this file is empty");
  return unifyLineEnds(text);
}

} // namespace weft::frontend
