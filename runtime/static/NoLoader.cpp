// What a static program has in place of the functions that load libraries. The C library's own
// would load those of whatever machine it runs on, which fit only the same version of it.

#include "runtime/support/Messages.h"

#include <iconv.h>
#include <strings.h>

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the linker names them
extern "C" {

void *__wrap_dlopen(const char *, int) { return nullptr; }

const char *__wrap_dlerror() { return "a program built with --static opens no library"; }

iconv_t __real_iconv_open(const char *to, const char *from);

iconv_t __wrap_iconv_open(const char *to, const char *from) {
  if (strcasecmp(from, "UTF-8") != 0 && strcasecmp(from, "UTF8") != 0)
    weft::runtime::fail<weft::runtime::UsageError>(
        "--encoding: a program built with --static reads only UTF-8; 'iconv -f {} -t UTF-8' "
        "converts a file",
        from);
  return __real_iconv_open(to, from);
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
