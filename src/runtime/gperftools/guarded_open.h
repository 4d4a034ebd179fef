/* The rule of base/guarded_path.h for the library, which cannot allocate. Async-signal-safe. */
#pragma once

/**
 * Opens an absolute path to write it anew. Returns the descriptor or minus the error: -EPERM for a
 * symbolic link or a FIFO that is neither ours nor root's. For one thread at a time.
 */
long guarded_open(const char *path);
