#include "inspect/trace/catalog.h"

#include <fnmatch.h>

#include "base/text.h"
#include "inspect/syscalls.h"
#include "inspect/trace/parameters.h"

void catalog_deinit(struct catalog *catalog)
{
    VEC_EACH (probe, &catalog->probes) {
        free(probe->name);
        free(probe->label);
        vec_deinit(&probe->parameters);
    }
    VEC_EACH (warning, &catalog->warnings)
        free(*warning);
    vec_deinit(&catalog->warnings);
    vec_deinit(&catalog->probes);
    vec_deinit(&catalog->patterns);
}

void catalog_add_pattern(struct catalog *catalog, const char *text)
{
    struct pattern pattern = {text, PROBE_FUNCTION};
    // `syscall::open` is a function in a namespace.
    if (text_starts_with(text, SYSCALL_PREFIX) && text[strlen(SYSCALL_PREFIX)] != ':')
        pattern.kind = PROBE_SYSCALL;
    if (text_starts_with(text, USDT_PREFIX) && text[strlen(USDT_PREFIX)] != ':')
        pattern.kind = PROBE_USDT;
    VEC_PUSH(&catalog->patterns, pattern);
}

bool catalog_wants(const struct catalog *catalog, enum probe_kind kind)
{
    VEC_EACH (pattern, &catalog->patterns)
        if (pattern->kind == kind)
            return true;
    return false;
}

struct probe *catalog_probe(struct catalog *catalog, enum probe_kind kind, const char *name,
                            const char *module)
{
    bool has_namesake = false;
    VEC_EACH (probe, &catalog->probes) {
        if (text_equal(probe->name, name) && text_equal(probe->module, module))
            return probe;
        has_namesake |= text_equal(probe->name, name);
    }
    if (catalog->probes.count == EBPF_MAX_PROBES) {
        catalog->is_full = true;
        return NULL;
    }
    char *label = has_namesake ? xasprintf("%s in %s", name, module) : xstrdup(name);
    catalog->tracer->labels[catalog->probes.count] = label;
    VEC_PUSH(&catalog->probes, (struct probe){kind, xstrdup(name), module, label});
    return &VEC_LAST(&catalog->probes);
}

/** Clones may each keep other arguments of their function. */
static size_t number_parameter(struct probe *probe, const struct parameter *parameter)
{
    VEC_EACH (known, &probe->parameters)
        if (known->name && parameter->name ? text_equal(known->name, parameter->name)
                                           : known->position == parameter->position)
            return (size_t)(known - probe->parameters.items);
    VEC_PUSH(&probe->parameters, *parameter);
    return probe->parameters.count - 1;
}

bool catalog_add_site(struct catalog *catalog, struct probe *probe, struct ebpf_site site,
                      const parameter_vec *parameters, uint32_t *number)
{
    if (catalog->site_count == EBPF_MAX_SITES) {
        catalog->is_full = true;
        return false;
    }
    site.probe = probe ? (uint32_t)(probe - catalog->probes.items) : 0;
    size_t count = probe && parameters && catalog->wants_arguments ? parameters->count : 0;
    for (size_t i = 0; i < MIN(count, EBPF_MAX_ARGUMENTS) && probe->parameters.count < UINT8_MAX;
         i++) {
        site.arguments[i] = parameters->items[i].place;
        site.arguments[i].number = (uint8_t)number_parameter(probe, &parameters->items[i]);
    }
    *number = catalog->site_count++;
    catalog->tracer->sites[*number] = site;
    return true;
}

static void add_syscall(struct catalog *catalog, long number, const char *full_name)
{
    const char *name = syscall_name(number);
    volatile uint16_t *slot = &catalog->tracer->tracing->syscall_sites[number];
    struct probe *probe = *slot ? NULL : catalog_probe(catalog, PROBE_SYSCALL, full_name, "");
    if (!probe)
        return;
    CLEANUP(vec_deinit) parameter_vec parameters = {0};
    parameters_of_syscall(name, &parameters);
    bool returns = !text_starts_with(name, "exit") && !text_starts_with(name, "execve") &&
                   !text_equal(name, "rt_sigreturn");
    probe->why_untimed = returns ? NULL : "it does not return to its caller";
    uint32_t site;
    if (catalog_add_site(catalog, probe, (struct ebpf_site){.is_timed = returns}, &parameters,
                         &site))
        *slot = (uint16_t)(site + 1);
}

struct error *catalog_add_syscalls(struct catalog *catalog)
{
    VEC_EACH (pattern, &catalog->patterns) {
        if (pattern->kind != PROBE_SYSCALL)
            continue;
        for (long number = 0; number < MIN(syscall_limit(), EBPF_MAX_SYSCALLS); number++) {
            CLEANUP(free_p) char *name = xasprintf(SYSCALL_PREFIX "%s", syscall_name(number) ?: "");
            if (!syscall_name(number) || fnmatch(pattern->text, name, 0) != 0)
                continue;
            pattern->has_matched = true;
            add_syscall(catalog, number, name);
        }
        if (!pattern->has_matched)
            return error_hint(
                error_new(ERROR_NOT_FOUND, "no system call matches %s", pattern->text),
                "use the kernel's names, such as syscall:openat or 'syscall:*stat*'");
    }
    return NULL;
}

void catalog_warn(struct catalog *catalog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&catalog->warnings, xvasprintf(format, arguments));
    va_end(arguments);
}
