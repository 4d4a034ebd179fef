/** Colours for graphs. */
#pragma once

#include "base/text.h"

struct rgb {
    uint8_t red, green, blue;
};

/** `from` at 0, `to` at 1. */
struct rgb rgb_mix(struct rgb from, struct rgb to, double position);

/** The colour at `position`, 0 to 1, of a scale with `count` evenly spaced stops. */
struct rgb rgb_on_scale(const struct rgb *stops, size_t count, double position);

/** "#rrggbb". */
struct short_text rgb_hex(struct rgb colour);
