#include "base/error.h"

namespace pumice {

void rethrow_with_context(const std::string& context) {
  const auto extend = [&](const Error& error) { return context + ": " + error.what(); };
  try {
    throw;
  } catch (const ModelError& error) {
    throw ModelError(extend(error));
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(extend(error));
  } catch (const LayoutError& error) {
    throw LayoutError(extend(error));
  } catch (const InputError& error) {
    throw InputError(extend(error));
  } catch (const DeviceError& error) {
    throw DeviceError(extend(error));
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(extend(error));
  } catch (const Error& error) {
    throw Error(extend(error));
  }
}

}  // namespace pumice
