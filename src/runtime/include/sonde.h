/*
 * Lets a program tell Sonde which parts of its run matter, and what each thread is working on.
 *
 *     cc app.c $(pkg-config --cflags --libs sonde)
 *     sonde record -- ./a.out
 *
 * Unless Sonde started the program or has attached to it, every call returns at once.
 * All are safe from any thread and from signal handlers, and none changes errno.
 */
#ifndef SONDE_H
#define SONDE_H

#ifdef __cplusplus
extern "C" {
#endif

/** Nonzero if a recorder is listening. Use it to skip the cost of building a label. */
int sonde_is_attached(void);

/**
 * Opens a region of interest. Under `sonde record --paused`, all threads and processes are sampled
 * while any region is open; otherwise regions change nothing. Regions may nest and overlap.
 */
void sonde_start(void);

/** Closes one region that this process opened. The end of the process closes the rest. */
void sonde_stop(void);

/**
 * Gives the calling thread's later samples the label `key`, in place of any earlier value. A NULL
 * or empty `value` removes the label. Both strings are copied, and cut at 255 bytes.
 */
void sonde_set_label(const char *key, const char *value);

#ifdef __cplusplus
}
#endif

#endif
