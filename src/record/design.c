#include "record/design.h"

#include <stdlib.h>
#include <string.h>

#include "record/directory.h"
#include "record/record.h"
#include "util/memory.h"

#define DESIGN_FILE "study.json"
#define SWEEP_FILE "sweep.json"

static const double largest_setting = 1e6, default_max_runs = 30;

const char *const rs_setting_names[] = { "repeat",        "warmup",     "max_runs", "until_ci",
                                         "until_ci_time", "cooldown_s", "idle_s",   "interval_s" };

uint32_t rs_design_passes(const struct rs_design *design)
{
    return design->settings[RS_REPEAT] > 1 ? (uint32_t)design->settings[RS_REPEAT] : 1;
}

bool rs_design_has_target(const struct rs_design *design)
{
    return design->settings[RS_UNTIL_CI] > 0 || design->settings[RS_UNTIL_CI_TIME] > 0;
}

bool rs_design_may_reach(const struct rs_design *design, uint32_t runs)
{
    const double cap = design->settings[RS_MAX_STUDY_RUNS];
    return rs_design_has_target(design) && runs <= RS_MAX_RUNS &&
           runs <= (cap > 0 ? cap : default_max_runs);
}

bool rs_design_is_plain(const struct rs_design *design)
{
    for (size_t i = 0; i < RS_SETTING_COUNT; i++)
        if (design->settings[i] > 0)
            return false;
    return design->variables.count == 0;
}

char *rs_design_variant_name(const struct rs_design *design)
{
    struct rs_strings parts = { 0 };
    for (size_t i = 0; i < design->variables.count; i++)
        *RS_PUSH(parts.items, parts.count) =
            rs_format("%s=%s", design->variables.items[i], design->values.items[i]);
    char *name = rs_strings_join(&parts, ",");
    rs_strings_free(&parts);
    return name;
}

bool rs_design_write(const char *directory, const struct rs_design *design, struct rs_error *err)
{
    json_t *object = json_pack("{so so}", "variables", rs_json_texts(&design->variables), "values",
                               rs_json_texts(&design->values));
    for (size_t i = 0; i < RS_SETTING_COUNT; i++)
        if (design->settings[i] > 0)
            rs_put(object, rs_setting_names[i], rs_json_number(design->settings[i]));
    return rs_directory_store(directory, DESIGN_FILE, object, RS_REPLACE, err);
}

static void load_design(struct rs_fields fields, void *target)
{
    struct rs_design *design = target;
    for (size_t i = 0; i < RS_SETTING_COUNT; i++) {
        const json_t *value = json_object_get(fields.object, rs_setting_names[i]);
        design->settings[i] = json_number_value(value);
        if ((value && !json_is_number(value)) || design->settings[i] < 0 ||
            design->settings[i] > largest_setting)
            rs_fields_reject(fields, rs_setting_names[i]);
    }
    rs_field_texts(fields, "variables", &design->variables);
    rs_field_texts(fields, "values", &design->values);
    if (design->values.count != design->variables.count)
        rs_fields_reject(fields, "values");
}

bool rs_design_read(const char *directory, struct rs_design *out, struct rs_error *err)
{
    struct rs_design design = { 0 };
    const bool ok = !rs_directory_has(directory, DESIGN_FILE) ||
                    rs_directory_load(directory, DESIGN_FILE, load_design, &design, err);
    if (ok)
        *out = design;
    else
        rs_design_free(&design);
    return ok;
}

void rs_design_free(struct rs_design *design)
{
    rs_strings_free(&design->variables);
    rs_strings_free(&design->values);
}

bool rs_sweep_exists(const char *directory)
{
    return rs_directory_has(directory, SWEEP_FILE);
}

bool rs_sweep_write(const char *directory, const struct rs_sweep *sweep, struct rs_error *err)
{
    return rs_directory_store(directory, SWEEP_FILE,
                              json_pack("{so so}", "folders", rs_json_texts(&sweep->folders),
                                        "names", rs_json_texts(&sweep->names)),
                              RS_KEEP_EXISTING, err);
}

static void load_sweep(struct rs_fields fields, void *target)
{
    struct rs_sweep *sweep = target;
    rs_field_texts(fields, "folders", &sweep->folders);
    rs_field_texts(fields, "names", &sweep->names);
    if (sweep->folders.count == 0 || sweep->folders.count != sweep->names.count)
        rs_fields_reject(fields, "folders");
    for (size_t i = 0; i < sweep->folders.count; i++)
        if (strchr(sweep->folders.items[i], '/') || sweep->folders.items[i][0] == '.')
            rs_fields_reject(fields, "folders");
}

bool rs_sweep_read(const char *directory, struct rs_sweep *out, struct rs_error *err)
{
    struct rs_sweep sweep = { 0 };
    const bool ok = rs_directory_load(directory, SWEEP_FILE, load_sweep, &sweep, err);
    if (ok)
        *out = sweep;
    else
        rs_sweep_free(&sweep);
    return ok;
}

void rs_sweep_free(struct rs_sweep *sweep)
{
    rs_strings_free(&sweep->folders);
    rs_strings_free(&sweep->names);
}
