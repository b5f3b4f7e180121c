#include "runtime/records/Binder.h"
#include "runtime/records/Formats.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

namespace {

/// With the kinds that cannot be decoded, so that those are refused and not passed over.
bool isNamedAsImage(const Path &file) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif",
                                       ".bmp", ".tif", ".tiff", ".heic", ".avif"});
  return std::ranges::count(kExtensions, extensionOf(file)) > 0;
}

/// The folder that holds `file` directly under one of the source's, or nothing.
std::string classOf(const TextSource &source, const Path &file) {
  for (const std::string &root : source.paths)
    if (Path within = file.lexically_normal().lexically_relative(Path(root).lexically_normal());
        within.has_parent_path() && *within.begin() != "..")
      return *within.begin();
  return "";
}

std::string wholeText(const TextSource &file) {
  std::string text;
  if (is_empty(Path(file.paths.front())))
    return text;
  for (Lines lines(file); std::optional<std::string_view> line = lines.next();) {
    text.append(*line) += '\n';
    if (text.size() > kMaxRecordBytes)
      fail("{}: has more than {}, the limit for one record", file.name(),
           formatBytes(kMaxRecordBytes));
  }
  return text;
}

} // namespace

bool readFilesAsRecords(const TextSource &source, const RecordRequest &request,
                        const RecordVisitor &visit) {
  using Role = Column::Role;
  bool areImages = request.find(Role::Image).has_value();
  auto isRecord = [&](const Path &file) {
    return areImages ? isNamedAsImage(file)
                     : extensionOf(file) == ".txt" && !classOf(source, file).empty();
  };
  std::vector<std::string> files = source.files();
  bool fits = request.needsOnly({Role::Image, Role::Label}) ||
              request.needsOnly({Role::Text, Role::Label}) ||
              (!request.tagsWords && request.needsOnly({Role::Words, Role::Label}));
  if (std::ranges::none_of(files, isRecord) || (!fits && !areImages))
    return false;
  if (!fits)
    fail("{}: this task needs more than an image and its folder; give it a table that has the "
         "images' paths",
         source.name());

  RoleBinder binder(
      request,
      {{areImages ? Role::Image : (request.find(Role::Text) ? Role::Text : Role::Words), "file"},
       {Role::Label, "folder"},
       {Role::Id, "file"}});
  binder.shape->areFiles = true;
  if (request.find(Role::Label) &&
      std::ranges::all_of(files, [&](const Path &file) { return classOf(source, file).empty(); }))
    fail("{}: has no folder for each class, so its images have no labels; give the folder that "
         "holds those",
         source.name());
  std::vector<std::string> others;
  for (const std::string &file : files) {
    if (!isRecord(file) || classOf(source, file) == "__MACOSX") {
      others.push_back(file);
      continue;
    }
    std::string label = classOf(source, file);
    if (validUtf8Prefix(label) < label.size())
      fail("{}: its folder's name is not UTF-8", file);
    visit(binder.read({std::make_shared<std::string>(file)},
                      std::array<Json, 3>{areImages ? file : wholeText(source.only(file)), label,
                                          printable(file)}));
  }
  if (!others.empty())
    notice("{}: files that are no {} were passed over: {}, such as {}", source.name(),
           areImages ? "images" : "texts of a class", others.size(), others.front());
  return true;
}

} // namespace weft::runtime
