// Trains in a plugin, and unloads it before exiting: plugin_host PLUGIN METER WHEN CODE.
#include <dlfcn.h>

#include <cstdio>

int main(int /*argc*/, char** argv) {
  void* plugin = ::dlopen(argv[1], RTLD_NOW);
  const int code = reinterpret_cast<int (*)(char**)>(::dlsym(plugin, "train"))(argv + 2);
  ::dlclose(plugin);
  if (::dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr) std::puts("unloaded");
  return code;
}
