/* Keeping the source of sampled functions in a profile, so that it shows on any machine. */
#pragma once

#include "profile/profile.h"

/**
 * Stores the lines of the functions of the frames from `first` on. Files are read with the invoking
 * user's rights, and one that cannot be read is passed over.
 */
void source_lines_store(struct profile *profile, frame_id first);
