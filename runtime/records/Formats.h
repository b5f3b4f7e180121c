// The readers of each format, among which `readRecords` chooses.

#pragma once

#include "runtime/records/Record.h"

namespace weft::runtime {

void readJsonRecords(JsonRecords records, const RecordRequest &request, const RecordVisitor &visit);
void readTreebank(Lines &lines, const RecordRequest &request, const RecordVisitor &visit);
/// CSV or TSV. Returns false, and has read nothing, if the lines have no header that fits and
/// `mayBeOther` is set.
bool readDelimited(Lines &lines, const RecordRequest &request, bool mayBeOther,
                   const RecordVisitor &visit);
/// Each is a column, named as its file is.
void readArrays(std::span<const std::string> files, const RecordRequest &request,
                const RecordVisitor &visit);
/// Each image or text file is a record, whose label is its folder. Returns false, and has read
/// nothing, if the source is not of that form.
bool readFilesAsRecords(const TextSource &source, const RecordRequest &request,
                        const RecordVisitor &visit);

} // namespace weft::runtime
