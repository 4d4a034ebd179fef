// Spends 60% of its CPU time in a summing loop and 40% in std::shuffle, however it is compiled.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include "spin.h"

static long sum_up_to(long limit)
{
    volatile long sum = 0;
    for (long i = 0; i < limit; i++) // line: head
        sum = sum + i;               // line: body
    return sum;
}

static void mix(std::vector<int> &cards, std::mt19937 &generator)
{
    std::shuffle(cards.begin(), cards.end(), generator); // line: shuffle
}

static void play(double seconds)
{
    std::vector<int> cards(20000);
    std::iota(cards.begin(), cards.end(), 0);
    std::mt19937 generator(1);
    long total = 0;
    double start = thread_seconds();
    while (thread_seconds() - start < 0.6 * seconds)
        total += sum_up_to(1000000);
    double middle = thread_seconds();
    while (thread_seconds() - middle < 0.4 * seconds)
        mix(cards, generator);
    double end = thread_seconds();
    std::printf("%f %f %ld %d\n", middle - start, end - middle, total, cards[0]);
}

int main(int argc, char **argv)
{
    play(argc > 1 ? std::strtod(argv[1], nullptr) : 1);
}
