#include "launch/variants.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input_hash.h"
#include "base/memory.h"
#include "record/input_files.h"
#include "record/job_input.h"
#include "record/secrets.h"

enum { LONGEST_FOLDER_NAME = 100 };

/* The variable whose {NAME} starts `text`, or RS_NONE. */
static size_t placeholder_at(const char *text, const struct rs_study_settings *study)
{
    for (size_t i = 0; *text == '{' && i < study->variables.count; i++) {
        const char *name = study->variables.items[i];
        if (rs_starts_with(text + 1, name) && text[1 + strlen(name)] == '}')
            return i;
    }
    return RS_NONE;
}

/* ${NAME} is left for a shell to expand. The caller frees it. */
static char *substitute(const char *word, const struct rs_study_settings *study,
                        const struct rs_strings *values)
{
    char *filled = NULL;
    const char *copied = word;
    for (const char *at = word; *at; at++) {
        const size_t variable = placeholder_at(at, study);
        if (variable == RS_NONE || (at > word && at[-1] == '$'))
            continue;
        rs_extend(&filled, "%.*s%s", (int)(at - copied), copied, values->items[variable]);
        copied = strchr(at, '}') + 1;
    }
    rs_extend(&filled, "%s", copied);
    return filled;
}

/* The last axis varies fastest. */
static void make_variant(const struct rs_order *order, size_t index, size_t count,
                         struct rs_variant *variant)
{
    struct rs_study_settings *study = &variant->study_settings;
    for (size_t i = 0; i < order->axis_count; i++) {
        const struct rs_sweep_axis *axis = &order->axes[i];
        count /= axis->values.count;
        rs_strings_add(&study->variables, axis->variable);
        rs_strings_add(&study->values, axis->values.items[index / count % axis->values.count]);
    }
    variant->name = rs_study_settings_variant_name(study);

    struct rs_strings *command = &variant->command, *masked = &variant->masked_command;
    struct rs_strings masked_values = rs_study_settings_masked_values(study);
    for (char *const *word = order->command; *word; word++) {
        *RS_PUSH(command->items, command->count) = substitute(*word, study, &study->values);
        *RS_PUSH(masked->items, masked->count) = substitute(*word, study, &masked_values);
    }
    rs_mask_command(masked);
    rs_strings_free(&masked_values);
    variant->argv = rs_alloc(command->count + 1, sizeof *variant->argv);
    for (size_t i = 0; i < command->count; i++)
        variant->argv[i] = command->items[i];
}

static void add_to_sweep(struct rs_sweep *sweep, const char *name)
{
    char *folder = rs_format("%.*s", LONGEST_FOLDER_NAME, name);
    rs_make_file_name(folder);
    for (size_t i = 0; folder[i]; i++)
        if (name[i] == '=' || name[i] == ',')
            folder[i] = name[i];
    rs_sweep_add_unique(&sweep->folders, folder);
    rs_sweep_add_unique(&sweep->names, rs_mask_settings(name));
}

/* As they are stored, which changes text that is not UTF-8. */
static bool are_equal_as_stored(const struct rs_strings *a, const struct rs_strings *b)
{
    json_t *first = rs_json_texts(a), *second = rs_json_texts(b);
    const bool alike = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return alike;
}

/* Replaces `mine` by the sweep that is stored, whose folders are those to use. */
static bool open_sweep(const char *root, struct rs_sweep *mine, struct rs_error *err)
{
    struct rs_sweep theirs;
    if (rs_manifest_exists(root))
        return rs_refuse(err, "%s was measured without --sweep", root);
    if (!rs_sweep_write(root, mine, err) || !rs_sweep_read(root, &theirs, err))
        return false;
    char *names = rs_strings_join(&theirs.names, " ");
    const bool same = are_equal_as_stored(&theirs.names, &mine->names) ||
                      rs_refuse(err, "%s holds another sweep: %s", root, names);
    free(names);
    rs_sweep_free(mine);
    *mine = theirs;
    return same;
}

static bool store_settings(const struct rs_order *order, struct rs_variant *variant,
                           struct rs_error *err)
{
    const char *directory = variant->workspace.name;
    struct rs_study_settings *study = &variant->study_settings, stored;
    if (!rs_study_settings_read(directory, &stored, err))
        return false;
    for (size_t i = 0; i < RS_SETTING_COUNT; i++)
        study->settings[i] = order->is_given[i] ? order->settings[i] : stored.settings[i];
    study->scaling = order->scaling ? order->scaling : stored.scaling;
    const bool nothing_to_store =
        rs_study_settings_is_plain(study) && rs_study_settings_is_plain(&stored);
    study->exposed = stored.exposed;
    stored.exposed = (struct rs_strings){ 0 };
    rs_study_settings_free(&stored);
    return nothing_to_store || rs_study_settings_write(directory, study, err);
}

static bool check_input(const struct rs_variant *variant, uint64_t data, struct rs_error *err)
{
    const struct rs_study_settings *study = &variant->study_settings;
    struct rs_strings words = { 0 };
    for (size_t i = 0; i < study->variables.count; i++)
        rs_strings_addf(&words, "%s=%s", study->variables.items[i], study->values.items[i]);
    for (size_t i = 0; i < variant->command.count; i++)
        rs_strings_add(&words, variant->command.items[i]);
    char *working_directory = getcwd(NULL, 0);
    const struct rs_job_input input =
        rs_job_input_make(working_directory ? working_directory : "", data, &words);
    free(working_directory);
    rs_strings_free(&words);
    return rs_job_input_settle(variant->workspace.name, &input, err) &&
           rs_input_files_check(variant->workspace.name, err);
}

static bool open_variant(const struct rs_order *order, const char *directory, uint64_t data,
                         struct rs_variant *variant, struct rs_error *err)
{
    const struct rs_manifest manifest = {
        .origin = RS_FROM_RUN,
        .command = variant->masked_command,
        .request = *order->request,
        .fingerprint = rs_fingerprint(&variant->masked_command, order->request),
    };
    char *warmups = rs_format("%s/" RS_WARMUP_FOLDER, directory);
    const bool ok =
        rs_workspace_open(directory, &manifest, &variant->command, &variant->workspace, err) &&
        check_input(variant, data, err) && store_settings(order, variant, err) &&
        (variant->study_settings.settings[RS_WARMUP] == 0 ||
         rs_workspace_open(warmups, &manifest, &variant->command, &variant->warmups, err));
    free(warmups);
    free(manifest.fingerprint);
    return ok;
}

static bool open_root(const struct rs_order *order, struct rs_variants *variants,
                      struct rs_error *err)
{
    const bool may_exist = order->resume || order->only_run;
    variants->root = order->output ? rs_strdup(order->output) : rs_make_results_folder(err);
    if (!variants->root || !(may_exist || rs_check_overwrites_nothing(variants->root, err)))
        return false;
    variants->is_new = !may_exist && (!order->output || access(variants->root, F_OK) != 0);
    variants->is_sweep = order->axis_count > 0;
    return variants->is_sweep || !rs_sweep_exists(variants->root) ||
           rs_refuse(err, "%s holds a sweep; give the same --sweep again", variants->root);
}

bool rs_variants_open(const struct rs_order *order, struct rs_variants *variants,
                      struct rs_error *err)
{
    struct rs_sweep sweep = { 0 };
    size_t count = 1;
    if (!open_root(order, variants, err))
        return false;
    for (size_t i = 0; i < order->axis_count; i++)
        count *= order->axes[i].values.count;
    for (size_t i = 0; i < count; i++) {
        struct rs_variant *variant = RS_PUSH(variants->items, variants->count);
        make_variant(order, i, count, variant);
        add_to_sweep(&sweep, variant->name);
    }
    const uint64_t data = rs_input_hash(getpid());
    bool ok = !variants->is_sweep || open_sweep(variants->root, &sweep, err);
    for (size_t i = 0; ok && i < count; i++) {
        char *directory = variants->is_sweep
                              ? rs_format("%s/%s", variants->root, sweep.folders.items[i])
                              : rs_strdup(variants->root);
        ok = open_variant(order, directory, data, &variants->items[i], err);
        free(directory);
    }
    rs_sweep_free(&sweep);
    return ok;
}

void rs_variants_free(struct rs_variants *variants)
{
    for (struct rs_variant *variant = variants->items; variant < variants->items + variants->count;
         variant++) {
        free(variant->name);
        free(variant->argv);
        rs_study_settings_free(&variant->study_settings);
        rs_strings_free(&variant->command);
        rs_strings_free(&variant->masked_command);
        rs_workspace_free(&variant->workspace);
        rs_workspace_free(&variant->warmups);
    }
    free(variants->items);
    free(variants->root);
}

void rs_order_free(struct rs_order *order)
{
    for (size_t i = 0; i < order->axis_count; i++) {
        free(order->axes[i].variable);
        rs_strings_free(&order->axes[i].values);
    }
    free(order->axes);
}
