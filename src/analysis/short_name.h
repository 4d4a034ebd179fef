/**
 * Shortening one demangled C++ or Rust name. To name all the functions of a profile, so that
 * overloads stay apart, use analysis/names.h.
 */
#pragma once

#include <stddef.h>

/** What a shortened name keeps. The flags combine. */
enum name_detail {
    NAME_BARE = 0,               /* std::max<> */
    NAME_PARAMETERS = 1,         /* std::max<>(int const&, int const&) */
    NAME_TEMPLATE_ARGUMENTS = 2, /* std::max<int>, one level deep */
};

/**
 * Writes the short form of `name` to `out`, which must have room for `name` itself. Brackets stay
 * balanced. What does not look like C++ or Rust is copied as it is.
 */
void short_name(const char *name, enum name_detail detail, char *out);

/** The length of an operator's name, such as "operator<<", at `at` inside `name`; else 0. */
size_t operator_name_length(const char *name, const char *at);
