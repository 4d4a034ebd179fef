#include "symbolize/scope_names.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbolize/die.h"

#define MAX_REFERENCES 8 // a damaged file may have a cycle
#define MAX_NESTING 32

static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    Dwarf_Die declaration = *die;
    Dwarf_Die next;
    for (int step = 0; step < MAX_REFERENCES; step++) {
        if (!die_reference(&declaration, DW_AT_abstract_origin, &next) &&
            !die_reference(&declaration, DW_AT_specification, &next))
            break;
        declaration = next;
    }
    return declaration;
}

/** Moves `parent` to its child that is, or holds, `target`. */
static bool descend(struct scope_names *names, Dwarf_Die *parent, const Dwarf_Die *target)
{
    uint64_t *listed = map_slot(&names->children_of, (uintptr_t)parent->addr);
    if (!*listed) {
        size_t first = names->children.count;
        DIE_EACH_CHILD (child, parent)
            VEC_PUSH(&names->children, (struct child_entry){child.addr});
        *listed = pair_key((uint32_t)first, (uint32_t)(names->children.count - first));
    }
    size_t first = *listed >> 32;
    size_t count = (uint32_t)*listed;
    size_t before =
        count ? COUNT_UP_TO(names->children.items + first, count, address, target->addr) : 0;
    if (before)
        *parent = (Dwarf_Die){.addr = names->children.items[first + before - 1].address,
                              .cu = parent->cu};
    return before;
}

/** NULL for a scope that is no part of a name, such as a block. */
static const char *name_of_scope(Dwarf_Die *scope, const char *function)
{
    const char *name = die_text(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return *name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        if (*name)
            return name;
        return text_starts_with(function, "operator()") ? "{lambda}" : "{unnamed type}";
    default:
        return NULL;
    }
}

static void qualify(struct scope_names *names, Dwarf_Die *function, int depth, struct buffer *out)
{
    size_t start = out->size;
    const char *name = die_text(function, DW_AT_name);
    Dwarf_Die target = declaration_of(function);
    Dwarf_Die scope;
    bool inside = dwarf_diecu(&target, &scope, NULL, NULL);
    for (; inside && depth < MAX_NESTING; depth++) {
        if (!descend(names, &scope, &target) || scope.addr == target.addr)
            break;
        if (dwarf_tag(&scope) == DW_TAG_subprogram) {
            // A method's body lies outside its class, so start again from its declaration.
            out->size = start;
            qualify(names, &scope, depth + MAX_NESTING / 4, out);
            buffer_append_text(out, "::");
        } else if (name_of_scope(&scope, name)) {
            buffer_printf(out, "%s::", name_of_scope(&scope, name));
        }
    }
    buffer_append_text(out, name);
}

void scope_names_qualify(struct scope_names *names, Dwarf_Die *function, struct buffer *out)
{
    qualify(names, function, 0, out);
}

void scope_names_deinit(struct scope_names *names)
{
    map_deinit(&names->children_of);
    vec_deinit(&names->children);
}
