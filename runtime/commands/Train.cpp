#include "runtime/commands/Commands.h"

namespace weft::runtime {

const TaskCommand kTrainCommand = {"train", [](Session &session, const Options &options) {
                                     return trainTask(session, options, options);
                                   }};

} // namespace weft::runtime
