/** What the reader and the writer of callgrind files agree on. */
#pragma once

#define CALLGRIND_UNKNOWN "???"

/** The format needs a count for every call, so a file with none to give says this in a `desc`. */
#define CALLGRIND_NO_COUNTS "Calls: not counted; each shows as 1"
