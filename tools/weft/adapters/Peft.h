#pragma once

#include "tools/weft/ConvertedFolder.h"
#include "tools/weft/ForeignFolder.h"
#include "tools/weft/Import.h"

// An adapter, to and from the format of PEFT. Both return the exit status.

namespace weft::tools {

int exportAdapter(const frontend::CheckpointTensors &layout, const std::string &folder,
                  const std::string &output);
int importAdapter(const ImportRequest &request, const ForeignFolder &folder,
                  const ConvertedFolder &converted);

} // namespace weft::tools
