/* Shorthand for reading debugging information entries with libdw. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

// These look in `die` alone.

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_attr(die, name, &attribute) && dwarf_formudata(&attribute, &value) == 0 ? value
                                                                                         : fallback;
}

bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *target);

// These also look in the declaration or the abstract entry that `die` is of.

/** Returns `attribute`, or NULL if there is none. */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

/** "" if there is none. */
static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(die_attribute(die, name, &attribute));
    return text ? text : "";
}

/** The type that `die` has or points to, without typedefs and qualifiers. False for void. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

static inline const char *die_linkage_name(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_linkage_name);
    return *name ? name : die_text(die, DW_AT_MIPS_linkage_name);
}

/** GCC describes a piece that it split off a function, then put back, as a call to itself. */
bool die_is_rejoined_piece(Dwarf_Die *inlined, Dwarf_Die *outer);

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name being declared.
#define DIE_EACH_CHILD(child, parent)                                                  \
    for (Dwarf_Die child, *child##_left = dwarf_child(parent, &child) ? NULL : &child; \
         child##_left; child##_left = dwarf_siblingof(&child, &child) ? NULL : &child)
// NOLINTEND(bugprone-macro-parentheses)
