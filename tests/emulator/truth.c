#include "tests/emulator/truth.h"

#include <inttypes.h>

void truth_open(struct truth *truth, const struct machine *machine)
{
    const char *path = machine->settings->truth;
    *truth = (struct truth){ .machine = machine, .hits = allocate(IMAGE_SIZE * sizeof(uint64_t)) };
    if (path && !(truth->file = fopen(path, "w")))
        die("cannot create the truth file");
}

static void print_cpu(const struct truth *truth, const char *name, const struct cpu *cpu)
{
    fprintf(truth->file, ",\"%s\":[", name);
    for (int i = 0; i < truth->machine->slot_count; i++)
        fprintf(truth->file, "%s%" PRIu64, i ? "," : "", cpu->general[i]);
    fputs("]", truth->file);
    if (!(truth->machine->settings->flags & WITH_VECTORS))
        return;
    fprintf(truth->file, ",\"v_%s\":[", name);
    for (int i = 0; i < VECTORS; i++)
        fprintf(truth->file, "%s\"%" PRIx64 "%016" PRIx64 "\"", i ? "," : "", cpu->vectors[i][1],
                cpu->vectors[i][0]);
    fputs("]", truth->file);
}

static void print_sample(const struct truth *truth, const struct step *step,
                         const struct cpu *after)
{
    fprintf(truth->file, "{\"sample\":%" PRIu64, truth->instructions);
    print_cpu(truth, "before", &step->before);
    print_cpu(truth, "after", after);
    fputs(",\"accesses\":[", truth->file);
    for (unsigned i = 0; i < step->access_count; i++) {
        const struct access *access = &step->accesses[i];
        fprintf(truth->file, "%s[\"%c\",%" PRIu64 ",\"", i ? "," : "",
                access->direction == ACCESS_READ ? 'r' : 'w', access->address);
        for (unsigned at = 0; at < access->size; at++)
            fprintf(truth->file, "%02x", access->value[at]);
        fputs("\"]", truth->file);
    }
    fputs("]}\n", truth->file);
}

void truth_add_step(struct truth *truth, const struct step *step, const struct cpu *after)
{
    const struct machine *machine = truth->machine;
    for (unsigned i = 0; i < step->access_count; i++)
        ++*(step->accesses[i].direction == ACCESS_READ ? &truth->reads : &truth->writes);
    if (truth->file && truth->instructions % machine->settings->sample_spacing == 0)
        print_sample(truth, step, after);
    truth->hits[step->before.general[machine->pc_slot] - machine->settings->base]++;
    truth->instructions++;
}

void truth_add_call(struct truth *truth, const char *kind, uint64_t id, uint64_t instruction)
{
    if (truth->file)
        fprintf(truth->file, "{\"call\":\"%s\",\"id\":%" PRIu64 ",\"at\":%" PRIu64 "}\n", kind, id,
                instruction);
}

void truth_close(struct truth *truth)
{
    if (!truth->file)
        return;
    fprintf(truth->file,
            "{\"instructions\":%" PRIu64 ",\"reads\":%" PRIu64 ",\"writes\":%" PRIu64 "}\n",
            truth->instructions, truth->reads, truth->writes);
    for (uint64_t at = 0; at < IMAGE_SIZE; at++)
        if (truth->hits[at])
            fprintf(truth->file, "{\"pc\":%" PRIu64 ",\"hits\":%" PRIu64 "}\n", at,
                    truth->hits[at]);
    if (fclose(truth->file))
        die("cannot write the truth file");
}
