// A library that allocates when it is loaded, called and unloaded.
#include <stdexcept>
#include <string>

static const std::string made_at_load(100, 'x');

extern "C" void *plugin_allocate()
{
    char *volatile block = new char[4321];
    return block;
}

extern "C" void plugin_throw()
{
    try {
        throw std::runtime_error(made_at_load);
    } catch (const std::exception &) {
    }
}
