#include "device/library.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace pumice::device {

void* open_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
#ifdef _WIN32
    void* library = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
#else
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
#endif
    if (library != nullptr) return library;
  }
  return nullptr;
}

void* find_function(void* library, const char* name) {
#ifdef _WIN32
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
#else
  return dlsym(library, name);
#endif
}

}  // namespace pumice::device
