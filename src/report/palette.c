#include "report/palette.h"

#include <math.h>
#include <stdio.h>

static uint8_t mix_channel(uint8_t from, uint8_t to, double position)
{
    return (uint8_t)lround(from + (to - from) * position);
}

struct rgb rgb_mix(struct rgb from, struct rgb to, double position)
{
    position = fmin(fmax(position, 0), 1);
    return (struct rgb){mix_channel(from.red, to.red, position),
                        mix_channel(from.green, to.green, position),
                        mix_channel(from.blue, to.blue, position)};
}

struct rgb rgb_on_scale(const struct rgb *stops, size_t count, double position)
{
    double place = fmin(fmax(position, 0), 1) * (double)(count - 1);
    size_t stop = MIN((size_t)place, count - 2);
    return rgb_mix(stops[stop], stops[stop + 1], place - (double)stop);
}

struct short_text rgb_hex(struct rgb colour)
{
    struct short_text hex;
    snprintf(hex.text, sizeof hex.text, "#%02x%02x%02x", colour.red, colour.green, colour.blue);
    return hex;
}
