#include "inspect/values/location.h"

#include "inspect/values/expression.h"
#include "inspect/values/machine.h"
#include "symbolize/die.h"

// What a caller passed may be one of its own entry values, and so on up the stack.
#define MAX_CALLERS_ASKED 16
#define MAX_QUESTIONS 256
#define MAX_DEPTH 256

struct function_frame {
    struct expression_frame base; // first, so that its functions can find the rest
    const struct dwarf_function *function;
    int callers_asked;
    int *questions_left; // bounds the work on expressions that refer to themselves
};

/** What a function's call sites say. */
struct call_search {
    uint64_t return_address;
    Dwarf_Die site; // the one that returns there
    bool has_found;
    bool has_tail_call;
};

static bool is_list(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) != 0;
}

/** libdw reads a split unit's lists as if based at 0. Some entries need the base, some do not. */
static bool entry_covers(const struct function_frame *self, Dwarf_Addr base,
                         struct address_range range)
{
    uint64_t shift = base == 0 ? self->function->unit->split_base : 0;
    if (shift && dwarf_function_covers(self->function, range.start)) {
        if (dwarf_function_covers(self->function, range.start + shift))
            return false;
        shift = 0;
    }
    uint64_t address = self->base.frame->address.value - shift;
    return address >= range.start && address < range.end;
}

/** The expression that attribute `name` of `die` gives for the frame's address. */
static bool find_expression(const struct function_frame *self, Dwarf_Die *die, unsigned name,
                            struct expression *found)
{
    Dwarf_Attribute *attribute = &found->attribute;
    if (!die_attribute(die, name, attribute))
        return false;
    if (!is_list(attribute))
        return dwarf_getlocation(attribute, &found->operations, &found->count) == 0;
    Dwarf_Addr base = 0;
    struct address_range range;
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(attribute, next, &base, &range.start, &range.end,
                                    &found->operations, &found->count)) > 0;) {
        if (entry_covers(self, base, range))
            return true;
    }
    return false;
}

static bool compute_either(const struct function_frame *self, Dwarf_Die *die, unsigned name,
                           unsigned gnu_name, uint64_t *value)
{
    struct expression expression;
    return (find_expression(self, die, name, &expression) ||
            find_expression(self, die, gnu_name, &expression)) &&
           expression_compute(&expression, &self->base, value);
}

static bool frame_base(const struct expression_frame *base, uint64_t *address)
{
    const struct function_frame *self = (const struct function_frame *)base;
    Dwarf_Die function = self->function->die;
    struct expression expression;
    uint64_t number;
    if (--*self->questions_left < 0 ||
        !find_expression(self, &function, DW_AT_frame_base, &expression))
        return false;
    if (expression_names_register(&expression, &number) &&
        !machine_holds_frame_base(base->frame, base->memory, number))
        return false;
    return expression_compute(&expression, base, address);
}

static bool has_either(Dwarf_Die *die, unsigned name, unsigned gnu_name)
{
    return dwarf_hasattr(die, name) || dwarf_hasattr(die, gnu_name);
}

static void search_calls(Dwarf_Die *parent, struct call_search *search, int depth)
{
    DIE_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < MAX_DEPTH)
            search_calls(&child, search, depth + 1);
        if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site)
            continue;
        Dwarf_Attribute attribute;
        Dwarf_Addr address;
        unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
        if (has_either(&child, DW_AT_call_tail_call, DW_AT_GNU_tail_call)) {
            search->has_tail_call = true;
        } else if (dwarf_formaddr(dwarf_attr(&child, name, &attribute), &address) == 0 &&
                   address == search->return_address) {
            search->site = child;
            search->has_found = true;
        }
    }
}

/** A function that makes tail calls may have been entered again, with other arguments. */
static bool is_entered_once(const struct dwarf_function *function)
{
    Dwarf_Die die = function->die;
    struct call_search search = {0};
    search_calls(&die, &search, 0);
    return !search.has_tail_call &&
           (has_either(&die, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites) ||
            has_either(&die, DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites));
}

/** False also if `site` called another function, which then jumped to `callee`. */
static bool site_calls(const struct function_frame *caller, Dwarf_Die *site,
                       const struct function_frame *callee)
{
    const struct value_frame *frame = callee->base.frame;
    uint64_t entry = callee->function->entry;
    Dwarf_Die origin;
    uint64_t target;
    if (!die_reference(site, DW_AT_call_origin, &origin) &&
        !die_reference(site, DW_AT_abstract_origin, &origin))
        return compute_either(caller, site, DW_AT_call_target, DW_AT_GNU_call_site_target,
                              &target) &&
               target == entry + frame->load_bias;
    if (has_either(&origin, DW_AT_low_pc, DW_AT_ranges))
        return origin.addr == callee->function->die.addr;
    const char *name = die_linkage_name(&origin);
    return value_reader_has_symbol(frame->reader, *name ? name : die_text(&origin, DW_AT_name),
                                   entry);
}

static bool passed_in_register(const struct function_frame *caller, Dwarf_Die *site,
                               uint64_t number, uint64_t *value)
{
    DIE_EACH_CHILD (parameter, site) {
        struct expression location;
        uint64_t used;
        if (find_expression(caller, &parameter, DW_AT_location, &location) &&
            expression_names_register(&location, &used) && used == number)
            return compute_either(caller, &parameter, DW_AT_call_value, DW_AT_GNU_call_site_value,
                                  value);
    }
    return false;
}

static bool entry_value(const struct expression_frame *base, uint64_t number, uint64_t *value)
{
    const struct function_frame *self = (const struct function_frame *)base;
    const struct value_frame *frame = base->frame->caller;
    if (!frame || !frame->reader || --*self->questions_left < 0 ||
        self->callers_asked == MAX_CALLERS_ASKED || !is_entered_once(self->function))
        return false;
    struct function_frame caller = *self;
    caller.base.frame = frame;
    caller.function = value_reader_function_at(frame->reader, frame->address.value);
    caller.callers_asked++;
    if (!caller.function)
        return false;
    Dwarf_Die function = caller.function->die;
    struct call_search search = {.return_address = frame->address.value + 1};
    search_calls(&function, &search, 0);
    return search.has_found && site_calls(&caller, &search.site, self) &&
           passed_in_register(&caller, &search.site, number, value);
}

static struct piece constant_piece(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    Dwarf_Sword signed_value;
    Dwarf_Word value;
    unsigned form = dwarf_whatform(attribute);
    if (dwarf_formblock(attribute, &block) == 0)
        return (struct piece){
            .kind = PIECE_IN_CONSTANT, .size = block.length, .constant = block.data};
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const) {
        if (dwarf_formsdata(attribute, &signed_value) == 0)
            return piece_of_word((uint64_t)signed_value);
    } else if (dwarf_formudata(attribute, &value) == 0) {
        return piece_of_word(value);
    }
    return (struct piece){.kind = PIECE_MISSING};
}

/** A place in the frame that is stated for the whole function holds nothing in its prologue. */
static bool is_not_stored_yet(const struct function_frame *self, struct expression *location)
{
    uint64_t address = self->base.frame->address.value;
    return address >= self->function->entry && address < self->function->body &&
           !is_list(&location->attribute) && location->count &&
           location->operations->atom == DW_OP_fbreg;
}

struct object variable_locate(Dwarf_Die *variable, const struct dwarf_function *function,
                              const struct value_frame *frame, const struct target_memory *memory)
{
    int questions_left = MAX_QUESTIONS;
    struct function_frame self = {
        .base = {frame, memory, frame_base, entry_value},
        .function = function,
        .questions_left = &questions_left,
    };
    struct expression location;
    if (find_expression(&self, variable, DW_AT_location, &location) &&
        !is_not_stored_yet(&self, &location))
        return expression_locate(&location, &self.base);
    struct object object = {.memory = memory};
    Dwarf_Attribute constant;
    if (!dwarf_hasattr(variable, DW_AT_location) &&
        die_attribute(variable, DW_AT_const_value, &constant))
        object.pieces[object.piece_count++] = constant_piece(&constant);
    return object;
}
