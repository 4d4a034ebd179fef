#include "inspect/trace/parameters.h"

#include "base/text.h"
#include "inspect/trace/registers_x86_64.h"
#include "inspect/values/scalars.h"
#include "inspect/values/scopes.h"
#include "symbolize/die.h"
#include "unwind/regs_x86_64.h"

enum {
    UNTYPED_COUNT = 3,
    WORD = sizeof(uint64_t),
    LARGEST_IN_REGISTERS = 2 * WORD, // System V psABI, "Parameter Passing"
    FLOAT_REGISTER_COUNT = 8,
};

/** Follows the calling convention through a parameter list, for as long as that is certain. */
struct convention {
    bool holds;
    bool is_c;
    unsigned registers_used;
    unsigned floats_used;
    unsigned stack_words_used;
};

/** What a parameter's type makes of it. */
struct shape {
    enum {
        PASSED_OTHERWISE,
        PASSED_AS_WORD,
        PASSED_AS_PAIR,
        PASSED_AS_FLOAT
    } passing;
    bool length_comes_first; // of a pair
};

static bool name_starts_with(Dwarf_Die *type, const char *prefix)
{
    return text_starts_with(die_text(type, DW_AT_name), prefix);
}

/** Go's string, Rust's &str and C++'s string_view. */
static bool is_counted_text(Dwarf_Die *type, bool *length_comes_first)
{
    const char *name = die_text(type, DW_AT_name);
    if (dwarf_bytesize(type) != LARGEST_IN_REGISTERS ||
        !(text_equal(name, "string") || text_equal(name, "&str") ||
          text_starts_with(name, "basic_string_view<char,")))
        return false;
    Dwarf_Die member_type;
    DIE_EACH_CHILD (member, type)
        if (dwarf_tag(&member) == DW_TAG_member && die_type(&member, &member_type) &&
            die_number(&member, DW_AT_data_member_location, 1) == 0)
            *length_comes_first = dwarf_tag(&member_type) != DW_TAG_pointer_type;
    return true;
}

/** The string of libstdc++ starts with a pointer to its text. That of libc++ does not. */
static bool is_gnu_string(Dwarf_Die *type, const struct dwarf_function *function)
{
    Dwarf_Die die = function->die;
    if (!name_starts_with(type, "basic_string<char,"))
        return false;
    DIE_EACH_CHILD (member, type)
        if (text_equal(die_text(&member, DW_AT_name), "_M_dataplus"))
            return true;
    return strstr(die_text(&die, DW_AT_linkage_name), "St7__cxx1112basic_string");
}

static void classify_pointer(Dwarf_Die *type, const struct dwarf_function *function,
                             struct parameter *parameter)
{
    Dwarf_Die target;
    if (!die_type(type, &target))
        return;
    // Unsigned bytes are seldom text.
    if (dwarf_tag(type) == DW_TAG_pointer_type && text_equal(die_text(&target, DW_AT_name), "char"))
        parameter->place.kind = EBPF_ARGUMENT_TEXT;
    if (is_gnu_string(&target, function))
        parameter->place = (struct ebpf_argument){.kind = EBPF_ARGUMENT_TEXT, .is_indirect = true};
}

/** Sets the kind of `parameter`, which stays EBPF_ARGUMENT_NONE for one that is not shown. */
static struct shape classify(Dwarf_Die *die, const struct dwarf_function *function,
                             struct parameter *parameter)
{
    struct shape shape = {PASSED_OTHERWISE};
    Dwarf_Die *type = &parameter->type;
    int tag = die_type(die, type) ? dwarf_tag(type) : 0;
    int size = tag ? dwarf_bytesize(type) : 0;
    uint64_t encoding = tag ? die_number(type, DW_AT_encoding, 0) : 0;
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        shape.passing = PASSED_AS_WORD;
        classify_pointer(type, function, parameter);
    } else if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float) {
        shape.passing = size <= WORD ? PASSED_AS_FLOAT : PASSED_OTHERWISE;
    } else if ((tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && size > 0 &&
               size <= WORD) {
        shape.passing = PASSED_AS_WORD;
        parameter->has_type = true;
        parameter->place.kind = EBPF_ARGUMENT_INTEGER;
    } else if (tag && is_counted_text(type, &shape.length_comes_first)) {
        shape.passing = PASSED_AS_PAIR;
        parameter->place.kind = EBPF_ARGUMENT_COUNTED_TEXT;
    }
    parameter->place.size = parameter->has_type ? (uint8_t)size : WORD;
    return shape;
}

static void place_pair(struct ebpf_argument *place, struct shape shape, uint8_t first,
                       uint8_t second)
{
    place->reg = shape.length_comes_first ? second : first;
    place->length_reg = shape.length_comes_first ? first : second;
}

static bool place_by_convention(struct convention *convention, struct shape shape,
                                struct ebpf_argument *place)
{
    unsigned next = convention->registers_used;
    if (shape.passing == PASSED_AS_FLOAT) {
        convention->stack_words_used += convention->floats_used++ >= FLOAT_REGISTER_COUNT;
    } else if (shape.passing == PASSED_AS_PAIR && next + 2 <= ARGUMENT_REGISTER_COUNT) {
        place_pair(place, shape, trace_call_register(next), trace_call_register(next + 1));
        convention->registers_used += 2;
    } else if (shape.passing == PASSED_AS_WORD && next < ARGUMENT_REGISTER_COUNT) {
        place->reg = trace_call_register(convention->registers_used++);
    } else if (shape.passing == PASSED_AS_WORD) {
        place->reg = trace_register_of_dwarf(UNWIND_REG_SP);
        place->offset = (int64_t)++convention->stack_words_used * WORD; // above the return address
        if (place->is_indirect)
            place->kind = EBPF_ARGUMENT_NONE;
        place->is_indirect = true;
    } else {
        convention->holds = false;
    }
    return convention->holds;
}

static uint8_t register_of(const Dwarf_Op *operation)
{
    return trace_register_of_dwarf(
        operation->atom == DW_OP_regx ? operation->number : (uint64_t)operation->atom - DW_OP_reg0);
}

/** One register for a whole function is where the prologue puts it, unless it arrives there. */
static bool holds_from_entry(Dwarf_Attribute *location, uint8_t reg)
{
    Dwarf_Block block;
    bool is_list = dwarf_formblock(location, &block) != 0;
    for (unsigned index = 0; !is_list && index < ARGUMENT_REGISTER_COUNT; index++)
        if (trace_call_register(index) == reg)
            return true;
    return is_list && reg != EBPF_NO_REGISTER;
}

static bool place_by_location(Dwarf_Die *die, uint64_t address, struct shape shape,
                              struct ebpf_argument *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Sword constant;
    if (place->kind == EBPF_ARGUMENT_INTEGER && dwarf_attr(die, DW_AT_const_value, &attribute)) {
        place->reg = EBPF_NO_REGISTER;
        bool is_known = dwarf_formudata(&attribute, (Dwarf_Word *)&constant) == 0;
        place->offset = constant;
        return is_known;
    }
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(die, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) != 1)
        return false;
    if (shape.passing == PASSED_AS_WORD && count == 1) {
        place->reg = register_of(&operations[0]);
        return holds_from_entry(&attribute, place->reg);
    }
    if (shape.passing != PASSED_AS_PAIR || count != 4 || operations[1].atom != DW_OP_piece)
        return false;
    place_pair(place, shape, register_of(&operations[0]), register_of(&operations[2]));
    return holds_from_entry(&attribute, place->reg) &&
           holds_from_entry(&attribute, place->length_reg);
}

/** Whether the result may be passed back through a hidden first argument, and whether it is. */
static void allow_for_result(Dwarf_Die *function, struct convention *convention)
{
    Dwarf_Die type;
    int tag = die_type(function, &type) ? dwarf_tag(&type) : 0;
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type &&
        tag != DW_TAG_array_type)
        return;
    if (dwarf_bytesize(&type) > LARGEST_IN_REGISTERS && !dwarf_hasattr(&type, DW_AT_GNU_vector))
        convention->registers_used++;
    else
        convention->holds &= convention->is_c;
}

/** Unoptimized code keeps every argument in its frame. */
static bool keeps_arguments_in_frame(Dwarf_Die *function)
{
    DIE_EACH_CHILD (child, function) {
        Dwarf_Attribute attribute;
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            (!dwarf_attr(&child, DW_AT_location, &attribute) ||
             dwarf_getlocation(&attribute, &operations, &count) != 0 || !count ||
             operations[0].atom != DW_OP_fbreg))
            return false;
    }
    return true;
}

/** An optimizer may drop or change the arguments of a function whose every caller it sees. */
static struct convention convention_of(const struct dwarf_function *function, bool is_clone)
{
    Dwarf_Die die = function->die;
    Dwarf_Die root = function->unit->root;
    int language = dwarf_srclang(&root);
    bool is_public = dwarf_hasattr_integrate(&die, DW_AT_external) && language != DW_LANG_Rust;
    struct convention convention = {
        .holds = !is_clone && language != DW_LANG_Go &&
                 die_number(&die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal &&
                 (is_public || keeps_arguments_in_frame(&die)),
        .is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                language == DW_LANG_C11,
    };
    allow_for_result(&die, &convention);
    return convention;
}

bool parameters_of_function(struct value_reader *reader, uint64_t entry, bool is_clone,
                            parameter_vec *parameters)
{
    const struct dwarf_function *function = value_reader_function_at(reader, entry);
    Dwarf_Die root = function ? function->unit->root : (Dwarf_Die){0};
    if (!function || dwarf_srclang(&root) == DW_LANG_Mips_Assembler) // any assembler says that
        return false;
    struct convention convention = convention_of(function, is_clone);
    Dwarf_Die die = function->die;
    unsigned position = 0;
    DIE_EACH_CHILD (child, &die) {
        convention.holds &= dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack;
        // Go lists results as parameters that vary.
        if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
            die_number(&child, DW_AT_variable_parameter, 0))
            continue;
        const char *name = die_text(&child, DW_AT_name);
        struct parameter parameter = {*name ? name : NULL, ++position};
        struct shape shape = classify(&child, function, &parameter);
        bool is_placed =
            (convention.holds && place_by_convention(&convention, shape, &parameter.place)) ||
            place_by_location(&child, entry - function->unit->split_base, shape, &parameter.place);
        if (is_placed && parameter.place.kind != EBPF_ARGUMENT_NONE)
            VEC_PUSH(parameters, parameter);
    }
    return true;
}

void parameters_untyped(parameter_vec *parameters)
{
    for (unsigned index = 0; index < UNTYPED_COUNT; index++)
        VEC_PUSH(parameters, (struct parameter){.position = index + 1,
                                                .place = {.kind = EBPF_ARGUMENT_UNTYPED,
                                                          .size = WORD,
                                                          .reg = trace_call_register(index)},
                                                .is_signed = true});
}
