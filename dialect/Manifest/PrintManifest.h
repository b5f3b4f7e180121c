#pragma once

namespace weft {

/// `weft-print-manifest` writes a batched module's manifest to standard output.
void registerPrintManifestPass();

} // namespace weft
