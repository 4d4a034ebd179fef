// Exceptions that pass through traced functions. It exits with 0 only if it catches them all.
#include <stdexcept>
#include <string>
#include <string_view>

namespace shop
{

__attribute__((noipa)) int check(int number, const std::string &item, std::string_view unit)
{
    if (number % 4 == 0)
        throw std::runtime_error(item);
    return number + static_cast<int>(unit.size());
}

__attribute__((noipa)) int pass_on(int number, const std::string &item)
{
    return check(number, item, std::string_view("kilogram", 4));
}

} // namespace shop

int main() // NOLINT(bugprone-exception-escape)
{
    const std::string item = "pear";
    int caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            shop::pass_on(i, item);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    return caught == 25 ? 0 : 1;
}
