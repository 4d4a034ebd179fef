/** `sonde symbolize --addresses`: names for the addresses on standard input. */
#pragma once

#include "binary/debug_search.h"

/** Prints in the layout of `addr2line -fiC`, with an empty line after each address. */
MUST_USE struct error *print_address_names(const char *binary, const struct debug_options *options);
