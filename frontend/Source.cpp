#include "frontend/Source.h"

#include "frontend/Diagnostics.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/JSON.h"

#include <iconv.h>
#include <memory>

namespace weft::frontend {

std::optional<std::string> convertEncoding(std::string bytes, const std::string &from,
                                           const std::string &to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return std::nullopt;
  // At most four bytes for each, and for a byte-order mark.
  std::string text(4 * (bytes.size() + 1), '\0');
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

static bool isWithinLimit(llvm::StringRef bytes, const std::string &path,
                          Diagnostics &diagnostics) {
  if (bytes.size() > kMaxSourceBytes)
    diagnostics.report(Fault::Limit, path, "this file is larger than the limit of 4 MiB");
  return bytes.size() <= kMaxSourceBytes;
}

static std::nullopt_t refuseUnreadable(const std::string &path, Diagnostics &diagnostics) {
  diagnostics.report(Fault::UnreadableFile, path,
                     "cannot read this file: " + llvm::sys::StrError());
  return std::nullopt;
}

std::optional<std::string> readContents(std::FILE *stream, const std::string &name,
                                        const std::string &encoding, Diagnostics &diagnostics) {
  // One byte past the limit, so that a pipe is bounded too.
  std::string bytes(kMaxSourceBytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream));
  if (std::ferror(stream))
    return refuseUnreadable(name, diagnostics);
  if (!isWithinLimit(bytes, name, diagnostics))
    return std::nullopt;
  std::optional<std::string> contents =
      encoding.empty() ? bytes : convertEncoding(bytes, encoding, "UTF-8");
  if (!contents)
    diagnostics.report(Fault::Encoding, name, "cannot read this file with --encoding " + encoding);
  return contents;
}

std::optional<std::string> readContents(const std::string &path, const std::string &encoding,
                                        Diagnostics &diagnostics) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  return file ? readContents(file.get(), path, encoding, diagnostics)
              : refuseUnreadable(path, diagnostics);
}

std::optional<std::string> cleanText(llvm::StringRef contents, const std::string &path,
                                     Diagnostics &diagnostics) {
  if (!isWithinLimit(contents, path, diagnostics))
    return std::nullopt;
  contents.consume_front(kByteOrderMark);
  // UTF-16 with no byte-order mark is valid UTF-8, but full of zeros.
  size_t bad = contents.find('\0');
  if (!llvm::json::isUTF8(contents, &bad) || bad != llvm::StringRef::npos)
    diagnostics.report(
        Fault::Encoding, path + ":" + std::to_string(contents.take_front(bad).count('\n') + 1),
        "this is not UTF-8 text; save it as UTF-8, or name its encoding with --encoding");
  else if (contents.trim().empty())
    diagnostics.report(Fault::EmptyFile, path, "this file is empty");
  else
    return unifyLineEnds(contents);
  return std::nullopt;
}

std::optional<std::string> readText(const std::string &path, const std::string &encoding,
                                    Diagnostics &diagnostics) {
  std::optional<std::string> contents = readContents(path, encoding, diagnostics);
  return contents ? cleanText(*contents, path, diagnostics) : std::nullopt;
}

} // namespace weft::frontend
