#include "runtime/weights/OutputKinds.h"

#include "runtime/support/Json.h"
#include "runtime/weights/Weights.h"

namespace weft::runtime {

static bool isDrawnByWeft(std::string_view svg) {
  std::string_view first = svg.substr(0, svg.find('\n'));
  return first.starts_with(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")") &&
         first.ends_with(R"(" font-family="monospace" text-anchor="middle">)");
}

static bool showsLoss(std::string_view svg) {
  return svg.find(">training loss</text>") != std::string_view::npos;
}

OutputKind pictureOutput() {
  return {"a picture that --svg drew",
          [](std::string_view svg) { return isDrawnByWeft(svg) && !showsLoss(svg); }};
}

OutputKind lossCurveOutput() {
  return {"the picture of a run's loss",
          [](std::string_view svg) { return isDrawnByWeft(svg) && showsLoss(svg); }};
}

OutputKind unrecognised(std::string noun) {
  return {std::move(noun), [](std::string_view) { return false; }};
}

OutputKind tensorsOutput(std::string noun, std::function<bool(const Metadata &)> accepts) {
  return {std::move(noun), [accepts = std::move(accepts)](std::string_view contents) {
            std::optional<Metadata> metadata = metadataIn(contents);
            return metadata && accepts(*metadata);
          }};
}

OutputKind jsonOutput(std::string noun, std::string key) {
  return {std::move(noun), [key = std::move(key)](std::string_view contents) {
            try {
              Json json = parseJson(contents, "");
              return json.contains(key) && json["format"] == "weft";
            } catch (const UserError &) {
              return false;
            }
          }};
}

Path claimGradients(const Path &path) {
  // Gradients and saved weights may both have no mark, and then only the name tells them apart.
  bool mayLackMark = weakly_canonical(path).filename() != kWeightsFile;
  const Metadata unmarked = {{"format", "weft"}, {"version", "1"}};
  return claimOutput(path, tensorsOutput("a file of gradients", [&](const Metadata &metadata) {
                       return metadata.contains("gradients") ||
                              (mayLackMark && metadata == unmarked);
                     }));
}

void writeGradients(const Path &path, std::vector<StoredTensor> tensors) {
  writeVersioned(claimGradients(path), std::move(tensors), {{"gradients", "weft"}});
}

} // namespace weft::runtime
