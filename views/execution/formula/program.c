#include "views/execution/formula/program.h"

#include <inttypes.h>

#include "views/execution/execution.h"
#include "views/execution/formula/expression.h"

enum { COMMENT_COLUMN = 80, NODES_BETWEEN_CHECKS = 1 << 14, BYTES_PER_LINE = 32 };

struct program {
    const struct trace *trace;
    const struct formula *formula;
    const struct parameters *parameters;
    struct node_layout *layout;
    struct expression_writer writer;
    struct text tables, body;
    uint32_t value_count, constant_table_count, local_table_count;
    size_t line_start;
};

static void write_input(const struct program *program, uint32_t name, const char *before_offset,
                        struct text *out)
{
    unsigned input = name % FORMULA_MAX_INPUTS;
    text_put(out, program->parameters->names[input]);
    if (formula_place_is_number(&program->formula->question.inputs[input]))
        return;
    text_put(out, before_offset);
    text_decimal(out, name / FORMULA_MAX_INPUTS);
    text_char(out, *before_offset == '[' ? ']' : ')');
}

static bool write_name(void *context, expr e, struct text *out)
{
    struct program *program = context;
    const struct node_layout *layout = &program->layout[e];
    const struct expr_node *node = expr_at(program->formula->pool, e);
    struct input_word word;
    bool is_table = node->op == EXPR_TABLE || node->op == EXPR_STORE;
    if (layout->name) {
        text_char(out, !is_table ? 't' : layout->is_local ? 'S' : 'T');
        text_decimal(out, layout->name);
        return !is_table || !layout->is_partial;
    }
    if (node->op == EXPR_SYMBOL) {
        write_input(program, node->a, "[", out);
    } else if (layout->is_input_word) {
        if (!out->counting && layout_input_word(program->formula->pool, e, &word)) {
            expression_write_helper(&program->writer,
                                    word.is_big_endian ? HELPER_BIG_ENDIAN : HELPER_LITTLE_ENDIAN,
                                    word.bits);
            text_char(out, '(');
            write_input(program, word.name, ", ", out);
        }
    } else if (!expr_arity(node->op) && (node->flags & EXPR_UNRECORDED)) {
        if (!out->counting) {
            expression_write_helper(&program->writer, HELPER_UNKNOWN, 0);
            text_format(out, "(%" PRIu64 ")", program->formula->question.first + node->step);
        }
    } else {
        return false;
    }
    return true;
}

static void begin_line(struct program *program, unsigned depth)
{
    program->line_start = program->body.length;
    text_repeat(&program->body, ' ', 4 * depth);
}

static void end_line(struct program *program, uint64_t number, uint32_t site, const char *remark)
{
    struct text *out = &program->body;
    size_t length = out->length - program->line_start;
    text_repeat(out, ' ',
                length + 2 < COMMENT_COLUMN && program->formula->pool->count < 1 << 16
                    ? COMMENT_COLUMN - length
                    : 2);
    text_put(out, "# ");
    text_decimal(out, number);
    text_char(out, ' ');
    text_site_address(out, program->trace, site);
    text_put(out, remark);
    text_char(out, '\n');
}

static void end_node_line(struct program *program, const struct expr_node *node)
{
    if (node->site)
        end_line(program, program->formula->question.first + node->step, node->site,
                 node->op == EXPR_FROZEN ? " frozen" : "");
    else
        text_char(&program->body, '\n');
}

/* Begins the line that defines `e`. Until it gets its name, it is written out in full. */
static void begin_definition(struct program *program, char letter, uint32_t name)
{
    begin_line(program, 1);
    text_char(&program->body, letter);
    text_decimal(&program->body, name);
    text_put(&program->body, " = ");
}

static void write_table(struct program *program, expr e)
{
    const struct expr_pool *pool = program->formula->pool;
    const struct expr_node *node = expr_at(pool, e);
    struct text *out = &program->body;
    if (!program->layout[e].is_local) {
        program->layout[e].name = ++program->constant_table_count;
        text_format(&program->tables, "T%" PRIu32 " = ", program->layout[e].name);
        table_write_constants(pool, e, &program->tables);
        text_char(&program->tables, '\n');
        return;
    }
    begin_definition(program, 'S', program->layout[e].name = ++program->local_table_count);
    text_put(out, node->c ? "list(" : "[");
    if (node->c)
        write_name(program, node->c, out);
    for (uint32_t i = 0; !node->c && i < node->b; i++) {
        if (i && out->length - program->line_start > COMMENT_COLUMN - 16) {
            text_put(out, ",\n");
            begin_line(program, 2);
        } else if (i) {
            text_put(out, ", ");
        }
        if (expr_entries(pool, e)[i])
            expression_write(&program->writer, expr_entries(pool, e)[i]);
        else
            text_put(out, "None");
    }
    text_char(out, node->c ? ')' : ']');
    end_node_line(program, node);
}

static void write_line(struct program *program, expr e)
{
    const struct expr_node *node = expr_at(program->formula->pool, e);
    struct text *out = &program->body;
    if (node->op == EXPR_TABLE) {
        write_table(program, e);
        return;
    }
    if (node->op == EXPR_STORE) {
        program->layout[e].name = program->layout[node->a].name;
        begin_line(program, 1);
        write_name(program, e, out);
        text_char(out, '[');
        expression_write(&program->writer, node->b);
        text_put(out, "] = ");
        if ((expr_at(program->formula->pool, node->c)->flags & (EXPR_VARIES | EXPR_UNRECORDED)) ==
            EXPR_UNRECORDED)
            text_put(out, "None");
        else
            expression_write(&program->writer, node->c);
    } else {
        begin_definition(program, 't', ++program->value_count);
        expression_write(&program->writer, e);
        program->layout[e].name = program->value_count;
    }
    end_node_line(program, node);
}

static void write_condition(struct program *program, const struct condition_met *condition)
{
    begin_line(program, 1);
    expression_write_helper(&program->writer, HELPER_CHECK, 0);
    text_char(&program->body, '(');
    expression_write(&program->writer, condition->holds);
    text_put(&program->body, ", ");
    text_decimal(&program->body, condition->number);
    text_char(&program->body, ')');
    end_line(program, condition->number, condition->site, "");
}

/* Writes a run of constant bytes, and gives how many. */
static size_t write_constant_pieces(struct program *program, const struct formula_piece *pieces,
                                    size_t most)
{
    uint8_t bytes[BYTES_PER_LINE];
    size_t count = 0;
    for (; count < min_u64(most, sizeof bytes) &&
           expr_is_constant(program->formula->pool, pieces[count].value);
         count++)
        bytes[count] = (uint8_t)expr_at(program->formula->pool, pieces[count].value)->value;
    if (count < 2)
        return 0;
    text_put(&program->body, "*bytes.fromhex(\"");
    text_hex_bytes(&program->body, bytes, count);
    text_put(&program->body, "\"),\n");
    return count;
}

static void write_result(struct program *program)
{
    const struct formula *formula = program->formula;
    struct text *out = &program->body;
    bool is_number = formula_place_is_number(&formula->question.output);
    text_put(out, is_number ? "" : "    return bytes([\n");
    for (size_t i = 0, run; i < formula->pieces.count; i += max_u64(run, 1)) {
        const struct formula_piece *piece = &formula->pieces.items[i];
        begin_line(program, is_number ? 1 : 2);
        if ((run = write_constant_pieces(program, piece, formula->pieces.count - i)))
            continue;
        if (is_number || piece->size == 1) {
            text_put(out, is_number ? "return " : "");
            expression_write(&program->writer, piece->value);
        } else {
            text_char(out, '*');
            expression_write_atom(&program->writer, piece->value);
            text_format(out, ".to_bytes(%u, \"%s\")", piece->size,
                        piece->is_big_endian ? "big" : "little");
        }
        text_put(out, is_number ? "" : ",");
        const struct expr_node *node = expr_at(formula->pool, piece->value);
        if (expr_arity(node->op) && !program->layout[piece->value].name)
            end_node_line(program, node);
        else
            text_char(out, '\n');
    }
    text_put(out, is_number ? "" : "    ])\n");
}

static bool write_body(struct program *program, struct task *task)
{
    const struct executor_findings *findings = executor_findings(program->formula->executor);
    size_t next = 0;
    for (expr e = 0; e < program->formula->pool->count; e++) {
        if (program->layout[e].has_line)
            write_line(program, e);
        for (; next < findings->conditions.count &&
               findings->conditions.items[next].node_count <= e + 1;
             next++)
            write_condition(program, &findings->conditions.items[next]);
        if (e % NODES_BETWEEN_CHECKS == 0 && !task_continue(task))
            return false;
        if (program->body.length + program->tables.length > PROGRAM_MAX_SIZE)
            return fail_limit(&task->error, "the program would be longer than %d MiB",
                              PROGRAM_MAX_SIZE >> 20);
    }
    for (; next < findings->conditions.count; next++)
        write_condition(program, &findings->conditions.items[next]);
    write_result(program);
    return true;
}

static void write_place(const struct arch *arch, const struct formula_place *place,
                        struct text *out)
{
    if (place->slot == NO_SLOT) {
        text_format(out, "%#" PRIx64 "+%" PRIu32, place->address, place->size);
        return;
    }
    if (place->address || place->size != (formula_place_is_number(place) ? arch->word_size : 16U))
        text_format(out, "bytes %" PRIu64 " to %" PRIu64 " of ", place->address,
                    place->address + place->size - 1);
    text_put(out, arch_register_name(arch, place->slot, PART_64));
}

static void write_head(const struct program *program, struct text *out)
{
    const struct formula_question *question = &program->formula->question;
    text_put(out, "\"\"\"Computes ");
    write_place(program->trace->arch, &question->output, out);
    text_format(out, " as instructions %" PRIu64 " to %" PRIu64 " of a trace did.\n\n",
                question->first, question->last);
    for (unsigned i = 0; i < question->input_count; i++) {
        text_format(out, "    %s: ", program->parameters->names[i]);
        write_place(program->trace->arch, &question->inputs[i], out);
        text_put(out, formula_place_is_number(&question->inputs[i]) ? ", a number\n" : "\n");
    }
    text_put(
        out,
        "\nRun it with each input in hex, or with no arguments for the recorded ones.\n"
        "A line's comment gives the number and the address of its last instruction.\n\"\"\"\n");
}

static void write_recorded(const struct program *program, struct text *out)
{
    const struct formula *formula = program->formula;
    text_put(out, "RECORDED = [");
    for (unsigned i = 0; i < formula->question.input_count; i++) {
        const struct formula_place *input = &formula->question.inputs[i];
        const struct expr_node *symbols = expr_at(formula->pool, formula->first_symbols[i]);
        text_put(out, i ? ", \"" : "\"");
        if (formula_place_is_number(input))
            text_format(out, "%0*" PRIx64, (int)(2 * input->size), symbols->value);
        for (uint32_t at = 0; !formula_place_is_number(input) && at < input->size; at++)
            text_hex_bytes(out, &(uint8_t){ (uint8_t)symbols[at].value }, 1);
        text_char(out, '"');
    }
    text_put(out, "]\n");
}

/* The functions that turn an argument into an input, as far as they are needed. */
static void write_parsers(const struct formula_question *question, struct text *out)
{
    bool has_number = false, has_buffer = false;
    for (unsigned i = 0; i < question->input_count; i++)
        *(formula_place_is_number(&question->inputs[i]) ? &has_number : &has_buffer) = true;
    if (has_buffer)
        text_put(out, "def buffer(word, size):\n"
                      "    if not re.fullmatch(\"[0-9a-fA-F]{%d}\" % (2 * size), word):\n"
                      "        sys.exit(f\"{word!r} is not {size} bytes in hex, as the recorded "
                      "input was\")\n"
                      "    return bytes.fromhex(word)\n");
    if (has_number)
        text_put(out,
                 "def number(word, size):\n"
                 "    if not re.fullmatch(\"(0[xX])?0*[0-9a-fA-F]{1,%d}\" % (2 * size), word):\n"
                 "        sys.exit(f\"{word!r} is not a number of {8 * size} bits in hex\")\n"
                 "    return int(word, 16)\n");
}

static void write_main(const struct program *program, bool has_warnings, struct text *out)
{
    const struct formula_question *question = &program->formula->question;
    bool is_number = formula_place_is_number(&question->output);
    text_put(out, "\n\n");
    write_recorded(program, out);
    write_parsers(question, out);
    text_format(out,
                "\nif __name__ == \"__main__\":\n"
                "    words = sys.argv[1:] or RECORDED\n"
                "    if len(words) != %u:\n"
                "        sys.exit(__doc__)\n",
                question->input_count);
    if (has_warnings)
        text_put(out, "    if words != RECORDED:\n"
                      "        print(\"the result may be wrong: see the warnings at the top\", "
                      "file=sys.stderr)\n");
    text_put(out, is_number ? "    print(format(formula(" : "    print(formula(");
    for (unsigned i = 0; i < question->input_count; i++)
        text_format(out, "%s%s(words[%u], %" PRIu32 ")", i ? ", " : "",
                    formula_place_is_number(&question->inputs[i]) ? "number" : "buffer", i,
                    question->inputs[i].size);
    if (is_number)
        text_format(out, "), \"0%" PRIu32 "x\"))\n", 2 * question->output.size);
    else
        text_put(out, ").hex())\n");
}

static void assemble(const struct program *program, struct text *out)
{
    write_head(program, out);
    bool has_warnings = warnings_write(program->trace, program->formula, program->layout, out);
    text_put(out, "import re\nimport sys\n\n");
    python_write_helpers(&program->writer, out);
    if (program->tables.length) {
        text_char(out, '\n');
        text_bytes(out, program->tables.data, program->tables.length);
    }
    text_put(out, "\n\ndef formula(");
    for (unsigned i = 0; i < program->formula->question.input_count; i++)
        text_format(out, "%s%s", i ? ", " : "", program->parameters->names[i]);
    text_put(out, "):\n");
    text_bytes(out, program->body.data, program->body.length);
    write_main(program, has_warnings, out);
}

bool program_write(const struct trace *trace, const struct formula *formula,
                   const struct parameters *parameters, struct text *out, struct task *task)
{
    struct program program = { trace, formula, parameters,
                               .layout = layout_make(formula, &task->error) };
    program.writer =
        (struct expression_writer){ formula->pool, &program.body, write_name, .context = &program };
    bool sound = program.layout && write_body(&program, task) &&
                 (!(program.body.failed || program.tables.failed) || fail_memory(&task->error));
    if (sound)
        assemble(&program, out);
    free(program.layout);
    text_free(&program.body);
    text_free(&program.tables);
    return sound;
}
