#pragma once

#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Templates/Facts.h"
#include "lowering/Schedule/Templates/Syntax.h"

namespace weft::templates {

/// Throws `Fault` for a name that nothing gives, or a wrong number of arguments.
void checkNames(const Templates &checked, const Templates &all);

/// Carries out one of some checked templates. Throws `Fault`.
void run(const Templates &templates, llvm::StringRef name, Subject subject, const Limits &limits);

} // namespace weft::templates
