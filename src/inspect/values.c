#include "inspect/values.h"

#include "base/text.h"
#include "inspect/values/format.h"
#include "inspect/values/location.h"
#include "symbolize/die.h"

#define MAX_ORIGINS 8 // a damaged file may have a cycle
#define MAX_VARIABLES 1024

/** The entry that `die` is a copy of, in an inlined or cloned function; or else itself. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
    Dwarf_Die next;
    for (int step = 0; step < MAX_ORIGINS && die_reference(&die, DW_AT_abstract_origin, &next);
         step++)
        die = next;
    return die;
}

/** Adds `variable`, in place of the entry that it is a copy of if that is listed. */
static void add_variable(die_vec *variables, Dwarf_Die *variable)
{
    if (dwarf_hasattr(variable, DW_AT_declaration) || !*die_text(variable, DW_AT_name))
        return;
    Dwarf_Die origin = origin_of(*variable);
    VEC_EACH (listed, variables) {
        if (listed->addr == origin.addr) {
            *listed = *variable;
            return;
        }
    }
    if (variables->count < MAX_VARIABLES)
        VEC_PUSH(variables, *variable);
}

static void add_variables(die_vec *variables, Dwarf_Die *scope, int tag)
{
    DIE_EACH_CHILD (child, scope) {
        if (dwarf_tag(&child) == tag)
            add_variable(variables, &child);
        if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
            continue;
        DIE_EACH_CHILD (member, &child) {
            if (dwarf_tag(&member) == tag)
                add_variable(variables, &member);
        }
    }
}

/** A copy of a function may lack some variables, or have them in another order. */
static void list_variables(die_vec *variables, Dwarf_Die *scope, int tag)
{
    Dwarf_Die origin = origin_of(*scope);
    if (origin.addr != scope->addr) {
        add_variables(variables, &origin, tag);
        // GCC may name as the origin another copy that has code, whose places are not this one's.
        if (dwarf_hasattr(&origin, DW_AT_frame_base))
            variables->count = 0;
    }
    add_variables(variables, scope, tag);
}

bool values_visit(const struct value_frame *frame, size_t inline_depth, enum variable_kind kind,
                  const struct target_memory *memory, variable_visitor *visit, void *context)
{
    const struct dwarf_function *function =
        frame->reader ? value_reader_function_at(frame->reader, frame->address.value) : NULL;
    CLEANUP(vec_deinit) die_vec scopes = {0};
    if (!function || !dwarf_function_scopes(function, frame->address.value, inline_depth, &scopes))
        return false;
    bool are_locals = kind == VARIABLES_LOCALS;
    for (size_t index = are_locals ? scopes.count : 1; index-- > 0;) {
        CLEANUP(vec_deinit) die_vec variables = {0};
        list_variables(&variables, &scopes.items[index],
                       are_locals ? DW_TAG_variable : DW_TAG_formal_parameter);
        VEC_EACH (variable, &variables) {
            struct object object = variable_locate(variable, function, frame, memory);
            CLEANUP(buffer_deinit) struct buffer text = {0};
            append_variable(&text, variable, &object);
            CLEANUP(free_p) char *printable = text_printable(buffer_text(&text));
            visit(context, die_text(variable, DW_AT_name), printable);
        }
    }
    return true;
}
