#include "runtime/serve/Body.h"

#include "runtime/io/Lines.h"

namespace weft::runtime {

static std::string mediaTypeOf(const HttpRequest &request) {
  std::string type = printable(request.header("content-type"));
  return lowerCase(trimmed(type.substr(0, type.find(';'))));
}

void checkBodyType(const HttpRequest &request) {
  if (std::string coding = request.header("content-encoding");
      !coding.empty() && coding != "identity")
    throw HttpError(Status::UnsupportedMediaType, "a body cannot be compressed");
  std::string type = mediaTypeOf(request);
  if (type.starts_with("multipart/"))
    throw HttpError(Status::UnsupportedMediaType,
                    "a form is not read; send the file itself as the body, as curl's "
                    "--data-binary @FILE does");
  if (type.starts_with("image/"))
    throw HttpError(Status::UnsupportedMediaType,
                    "an image is sent in JSON, as a data: URL or as rows of pixels");
}

static bool isListOfTexts(std::string_view body) {
  size_t first = body.find_first_not_of("[ \t\r\n");
  return first < body.size() && body[first] == '"' && body.find('[') < first && Json::accept(body);
}

static void readText(const HttpRequest &request, Inquiry &inquiry) {
  std::string type = mediaTypeOf(request);
  // The command would take the whole list for one text.
  if (!type.starts_with("text/") && isListOfTexts(request.body))
    throw HttpError(Status::UnsupportedMediaType,
                    "the body may be a list or one text; give its Content-Type as "
                    "application/json or text/plain");
  inquiry.text = request.body;
  inquiry.extension = type == "text/csv"                    ? ".csv"
                      : type == "text/tab-separated-values" ? ".tsv"
                                                            : "";
}

void readBody(const Route &route, const HttpRequest &request, Inquiry &inquiry) {
  std::string_view body = request.body, valid = body.substr(0, validUtf8Prefix(body));
  if (valid.size() < body.size())
    throw HttpError(Status::BadRequest,
                    formatted("the body is not UTF-8 at byte {}, in line {}; save it as UTF-8",
                              valid.size(), std::ranges::count(valid, '\n') + 1));
  if (route.queryForText && mediaTypeOf(request) != "application/json") {
    inquiry.query = schema::readQuery(request, *route.queryForText);
    readText(request, inquiry);
    return;
  }
  inquiry.query = schema::readQuery(request, route.query);
  try {
    inquiry.body = parseJson(request.body, "the body");
  } catch (const UserError &error) {
    throw HttpError(Status::BadRequest, error.what());
  }
  schema::check(*inquiry.body, route.request);
}

} // namespace weft::runtime
