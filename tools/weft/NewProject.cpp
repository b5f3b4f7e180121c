#include "tools/weft/NewProject.h"

#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Installation.h"

namespace weft::tools {

int newProject(const Path &folder) {
  if (exists(folder) && !(is_directory(folder) && is_empty(folder)))
    runtime::fail("{}: is already there; name a new or an empty folder", folder.string());
  runtime::createFolder(folder);
  for (const auto &file : std::filesystem::directory_iterator(sharedFolder() / "template"))
    runtime::writeFile(folder / file.path().filename(), runtime::readFile(file.path()));
  runtime::emit(runtime::formatted("{} has a model and its data. There, run:\n"
                                   "  weft build model.weft -o model\n"
                                   "  ./model train --data train.csv --valid valid.csv --out run\n",
                                   runtime::printable(folder.string())));
  return 0;
}

} // namespace weft::tools
