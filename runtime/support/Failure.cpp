#include "runtime/support/Failure.h"

#include "runtime/support/Messages.h"

#include <filesystem>

namespace weft::runtime {

int Failure::report() const {
  silenceTelling(false);
  tell("error: " + message);
  return status;
}

Failure currentFailure() {
  try {
    throw;
  } catch (const UsageError &error) {
    return {kWrongUsage, error.what()};
  } catch (const UserError &error) {
    return {kUserFault, error.what()};
  } catch (const std::filesystem::filesystem_error &error) {
    return {kUserFault, formatted("{}: {}", error.path1().string(), error.code().message())};
  } catch (const std::bad_alloc &) {
    return {kUserFault, "out of memory; lower --batch or the sizes"};
  } catch (const std::exception &error) {
    return {kUserFault, formatted("a fault in Weft itself: {}", error.what())};
  }
}

} // namespace weft::runtime
