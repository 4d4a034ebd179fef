/** A location as stores keep it: its module, address and frames, complete in itself. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

/** Gives up, with false, once `body` is past `limit` bytes. */
MUST_USE bool location_encode(const struct profile *profile, location_id id, size_t limit,
                              struct buffer *body);

/** Adds the location to `profile`. Gives 0 if the body is damaged. */
location_id location_decode(struct profile *profile, struct bytes body);
