/** Waits for its input to end, below frames that hold every kind of variable. */
#include <cstdint>
#include <cstdio>
#include <string>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
// Keeps a value alive until here.
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

/** The compiler must pass it, for it cannot know what it is. */
template <typename Type> static inline __attribute__((always_inline)) Type unknown(Type value)
{
    volatile Type copy = value;
    return copy;
}

enum Colour {
    RED,
    GREEN = 5,
    BLUE = -2
};
enum class Level : uint8_t {
    Low,
    High = 200
};

struct Point {
    int x;
    long y;
};

struct Flags {
    unsigned low : 3;
    int negative : 7;
    bool set : 1;
};

struct Shape : Point {
    Flags flags;
    char tag[8];
    short grid[2][2];
    static int count;
};

NOINLINE void wait_for_input()
{
    char byte;
    std::puts("ready");
    std::fflush(stdout);
    USE(read(STDIN_FILENO, &byte, 1));
}

NOINLINE void forgetful(int passed, const char *lost)
{
    USE(passed);
    USE(lost);
    wait_for_input();
    USE(0);
}

static inline __attribute__((always_inline)) void inlined(int depth, long doubled)
{
    const int constant = -42;
    forgetful(1234, unknown("lost"));
    USE(depth + constant);
    USE(doubled);
}

NOINLINE void aggregates(Point point, const Shape &shape, const std::string &brief,
                         std::string lengthy, int &number)
{
    static int calls = 3;
    int squares[3] = {1, 4, 9};
    USE(squares);
    for (int outer = unknown(2); outer < 3; outer++) {
        int inner = unknown(outer * 10);
        inlined(inner, point.y * 2);
        USE(inner);
    }
    USE(point.x);
    USE(&shape);
    USE(&brief);
    USE(&lengthy);
    USE(&number);
    USE(calls++);
}

NOINLINE void others(Colour colour, Level level, const char *text, void *nothing, const char *wild)
{
    Shape shape = {{-1, 2}, {5, -9, true}, "tag", {{1, 2}, {3, -4}}};
    int number = 77;
    aggregates({unknown(3), unknown(-4L)}, shape, "brief", std::string(40, 'x'), number);
    USE(colour);
    USE(level);
    USE(text);
    USE(nothing);
    USE(wild);
}

NOINLINE void floats(float single, double number, long double extended)
{
    others(unknown(BLUE), unknown(Level::High), unknown("a \"b\"\n\033[0m é"),
           unknown<void *>(nullptr), unknown(reinterpret_cast<const char *>(8)));
    std::printf("%f %f %Lf\n", single, number, extended);
}

NOINLINE void integers(int negative, uint64_t huge, short small, char letter, bool truth,
                       __int128 wide)
{
    floats(unknown(1.5F), unknown(-0.1), unknown(2.25L));
    USE(negative);
    USE(huge);
    USE(small);
    USE(letter);
    USE(truth);
    USE(static_cast<long>(wide >> 64) + static_cast<long>(wide));
}

/** The call site in `main` says 1, but the frame that is left has been given 2. */
NOINLINE void jumped_to(int stage)
{
    USE(stage);
    integers(unknown(-7), unknown(UINT64_MAX), unknown<short>(-300), unknown('a'), unknown(true),
             -(static_cast<__int128>(unknown(1)) << 100));
    USE(0);
}

NOINLINE void jumps(int stage)
{
    jumped_to(stage + 1);
}

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    jumps(1);
    return 0;
}
