#include "symbolize/die.h"

#include "base/text.h"

#define MAX_REFERENCES 32 // a damaged file may have a cycle

/** elfutils 0.188 looks for the target of DWARF 5's DW_FORM_ref_sup in the wrong file. */
static bool follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
    if (!reference || !dwarf_hasform(reference, DW_FORM_ref_sup4))
        return dwarf_formref_die(reference, target);
    Dwarf_Attribute number = *reference;
    number.form = DW_FORM_data4;
    Dwarf_Word offset;
    return dwarf_formudata(&number, &offset) == 0 &&
           dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(reference->cu)), offset, target);
}

bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return follow(dwarf_attr(die, name, &attribute), target);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    Dwarf_Die origin;
    for (int step = 0; step < MAX_REFERENCES; step++, die = &origin) {
        if (dwarf_attr(die, name, attribute))
            return attribute;
        if (!die_reference(die, DW_AT_abstract_origin, &origin) &&
            !die_reference(die, DW_AT_specification, &origin))
            break;
    }
    return NULL;
}

static bool only_renames_or_qualifies(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    for (int step = 0; step < MAX_REFERENCES; step++, die = type) {
        if (!follow(die_attribute(die, DW_AT_type, &attribute), type))
            return false;
        Dwarf_Die in_type_unit;
        if (die_reference(type, DW_AT_signature, &in_type_unit))
            *type = in_type_unit;
        if (!only_renames_or_qualifies(dwarf_tag(type)))
            return true;
    }
    return false;
}

static uint64_t declared(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(die_attribute(die, name, &attribute), &value) == 0 ? value : 0;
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
