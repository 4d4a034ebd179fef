#include "symbolize/die.h"

#include "base/text.h"

static uint64_t declared(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/** An unknown line or column matches any. */
static bool is_called_at(Dwarf_Die *call, unsigned name, uint64_t place)
{
    uint64_t called_at = die_number(call, name, 0);
    return !called_at || !place || called_at == place;
}

bool die_is_rejoined_piece(Dwarf_Die *inlined, Dwarf_Die *outer)
{
    uint64_t line = declared(outer, DW_AT_decl_line);
    return is_called_at(inlined, DW_AT_call_line, line) &&
           is_called_at(inlined, DW_AT_call_column, declared(outer, DW_AT_decl_column)) &&
           declared(inlined, DW_AT_decl_line) == line &&
           text_equal(die_text(inlined, DW_AT_name), die_text(outer, DW_AT_name)) &&
           text_equal(die_linkage_name(inlined), die_linkage_name(outer));
}
