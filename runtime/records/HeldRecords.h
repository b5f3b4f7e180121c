#pragma once

#include "runtime/records/Record.h"

namespace weft::runtime {

/// Keeps any number of records in a temporary file.
class HeldRecords {
public:
  void add(const Record &record) {
    if (files.empty() || files.back().first != record.place.file)
      files.emplace_back(record.place.file, record.shape);
    // An absent value has no spelling, so each that is there stands in a list of one.
    Json held = {files.size() - 1, record.place.line};
    for (const Json &value : record.values)
      held.push_back(value.is_discarded() ? Json::array() : Json::array({value}));
    std::vector<uint8_t> bytes = Json::to_msgpack(held);
    size_t size = bytes.size();
    spool.write({reinterpret_cast<const char *>(&size), sizeof(size)});
    spool.write({reinterpret_cast<const char *>(bytes.data()), size});
  }

  void replay(const RecordVisitor &visit) {
    MappedFile file = spool.finish();
    for (std::string_view rest = file.bytes(); !rest.empty();) {
      size_t size = 0;
      rest.remove_prefix(rest.copy(reinterpret_cast<char *>(&size), sizeof(size)));
      Json held = Json::from_msgpack(rest.substr(0, size));
      rest.remove_prefix(size);
      const auto &[name, shape] = files[held[0]];
      Record record{{name, held[1]}, shape, {}};
      for (size_t column = 2; column < held.size(); ++column)
        record.values.push_back(held[column].empty() ? Json(Json::value_t::discarded)
                                                     : std::move(held[column][0]));
      visit(record);
    }
  }

private:
  Spool spool;
  std::vector<std::pair<std::shared_ptr<const std::string>, std::shared_ptr<const RecordShape>>>
      files;
};

} // namespace weft::runtime
