/** Every reader, each defined in the file that is named for its format. */
#pragma once

#include "format/reading.h"

extern const struct format_reader folded_reader;
extern const struct format_reader pprof_reader;
