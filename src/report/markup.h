/** The one escaper for XML. */
#pragma once

#include <stdio.h>

/** Writes any bytes as text that is valid in an element or a quoted attribute. */
void markup_write(const char *text, FILE *out);
