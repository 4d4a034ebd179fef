/** System calls by name and number, as the kernel headers of the build list them. */
#pragma once

/** NULL if the number is not known. */
const char *syscall_name(long number);

/** One more than the highest number known. */
long syscall_limit(void);
