/* From libdw's description of a frame to a rule. */
#include <dwarf.h>
#include <errno.h>

#include "symbols/debug_info.h"
#include "symbols/unwind.h"

const struct unwind_machine unwind_x86_64 = { EM_X86_64, 8, 17, 7, 6, 16, false },
			    unwind_i386 = { EM_386, 4, 9, 4, 5, 8, false },
			    unwind_aarch64 = { EM_AARCH64, 8, 33, 31, 29, 32, true };

static const struct unwind_machine *machine_of(const struct binary *binary)
{
	static const struct unwind_machine *const all[] = { &unwind_x86_64, &unwind_i386,
							    &unwind_aarch64 };
	for (size_t i = 0; binary->code.elf && i < COUNT_OF(all); i++)
		if (all[i]->elf_machine == binary->code.header.e_machine)
			return all[i];
	return NULL;
}

void unwinder_release(struct unwinder *unwinder)
{
	vec_for_each(tables, &unwinder->tables)
		if (tables->runtime)
			dwarf_cfi_end(tables->runtime);
	vec_release(&unwinder->tables);
	vec_release(&unwinder->rules);
	vec_release(&unwinder->recipes);
	vec_release(&unwinder->operations);
}

/* Leaves *@ret NULL if no table covers @address. The caller frees it. */
static struct perun_error *find_frame(struct unwinder *unwinder, struct binary *binary,
				      uint64_t address, Dwarf_Frame **ret)
{
	if (binary->index >= unwinder->tables.count)
		TRY(vec_resize(&unwinder->tables, binary->index + 1));
	struct unwind_tables *tables = &unwinder->tables.at[binary->index];
	errno = 0;
	if (!tables->runtime_opened)
		tables->runtime = dwarf_getcfi_elf(binary->code.elf);
	tables->runtime_opened = true;
	if (tables->runtime && !dwarf_cfi_addrframe(tables->runtime, address, ret))
		return NULL;
	TRY(error_if_starved());

	/* Opening DWARF unpacks all of it, so look first whether it is worth that. */
	GElf_Shdr ignored;
	const struct elf_file *file = binary->debug.elf ? &binary->debug : &binary->code;
	if (!tables->debug_opened && (elf_file_section(file, ".debug_frame", &ignored) ||
				      elf_file_section(file, ".zdebug_frame", &ignored))) {
		Dwarf *dwarf = NULL;
		TRY(binary_dwarf(binary, &dwarf));
		errno = 0;
		tables->debug = dwarf_getcfi(dwarf);
	}
	tables->debug_opened = true;
	if (tables->debug && !dwarf_cfi_addrframe(tables->debug, address, ret))
		return NULL;
	*ret = NULL;
	return error_if_starved();
}

static bool is_small(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* @is_value says that @operations give the value itself, and not where it is. */
static struct perun_error *add_recipe(struct unwinder *unwinder, int target,
				      const Dwarf_Op *operations, size_t count, bool is_value)
{
	if (operations[count - 1].atom == DW_OP_stack_value) {
		is_value = true;
		count--;
	}
	const Dwarf_Op *first = operations;
	struct unwind_recipe recipe = { is_value ? RECIPE_SUM : RECIPE_LOAD, (uint8_t)target,
					.base = UNWIND_FRAME_ADDRESS };
	if (count == 1 && (first->atom == DW_OP_bregx || first->atom == DW_OP_regx) &&
	    first->number < UNWIND_REGISTERS && is_small(first->number2)) {
		recipe.how = first->atom == DW_OP_regx ? RECIPE_SUM : recipe.how;
		recipe.base = (uint8_t)first->number;
		recipe.offset = first->atom == DW_OP_regx ? 0 : (int32_t)first->number2;
	} else if (first->atom == DW_OP_call_frame_cfa &&
		   (count == 1 || (count == 2 && first[1].atom == DW_OP_plus_uconst &&
				   is_small(first[1].number)))) {
		recipe.offset = count == 2 ? (int32_t)first[1].number : 0;
	} else {
		recipe.how = is_value ? RECIPE_EXPRESSION : RECIPE_EXPRESSION_LOAD;
		recipe.offset = (int32_t)unwinder->operations.count;
		recipe.operation_count = (uint16_t)count;
		TRY(vec_append(&unwinder->operations, operations, count));
	}
	return vec_push(&unwinder->recipes, recipe);
}

struct perun_error *unwind_compile(struct unwinder *unwinder, struct binary *binary,
				   uint64_t address, uint32_t *ret)
{
	*ret = NONE;
	const struct unwind_machine *machine = machine_of(binary);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (machine)
		TRY(find_frame(unwinder, binary, address, &frame));
	struct unwind_rule rule = { .first_recipe = (uint32_t)unwinder->recipes.count };
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
	Dwarf_Op *operations, room[3];
	size_t count;
	if (!frame || return_register < 0 || return_register >= machine->registers ||
	    dwarf_frame_cfa(frame, &operations, &count) || !count)
		return NULL;

	TRY(add_recipe(unwinder, UNWIND_FRAME_ADDRESS, operations, count, true));
	/* A register that has no rule keeps its value; the stack pointer is the frame address. */
	for (int target = 0; target < machine->registers; target++) {
		if ((target == machine->stack_pointer && !rule.is_signal_frame) ||
		    dwarf_frame_register(frame, target, room, &operations, &count))
			continue;
		if (count)
			TRY(add_recipe(unwinder, target, operations, count, false));
		else if (target == return_register)
			rule.is_outermost = operations; /* "undefined", and not "the same" */
	}
	rule.recipe_count = (uint8_t)(unwinder->recipes.count - rule.first_recipe);
	rule.return_register = (uint8_t)return_register;
	*ret = (uint32_t)unwinder->rules.count;
	return vec_push(&unwinder->rules, rule);
}

/* 1 for code that has set up a frame pointer, -1 for a frame without one, 0 for no frame. */
static int vote(const struct unwinder *unwinder, const struct unwind_machine *machine, uint32_t id)
{
	if (id == NONE || unwinder->rules.at[id].is_outermost)
		return 0;
	const struct unwind_rule *rule = &unwinder->rules.at[id];
	const struct unwind_recipe *frame = &unwinder->recipes.at[rule->first_recipe];
	if (frame->how != RECIPE_SUM)
		return 0;
	if (!machine->has_link_register)
		return frame->base == machine->frame_pointer
			       ? 1
			       : -(frame->offset > machine->word_size);
	int saved = 0;
	for (int i = 1; i < rule->recipe_count; i++)
		saved |= (frame[i].target == rule->return_register) |
			 (frame[i].target == machine->frame_pointer) << 1;
	return saved == 3 ? 1 : -(saved == 1);
}

struct votes {
	int with, without;
};

static struct perun_error *count_votes(struct binary *binary, uint64_t start, uint64_t size,
				       struct votes *votes)
{
	enum {
		PLACES = 1000
	};
	SCOPED(unwinder) unwinder = { 0 };
	for (uint64_t i = 0; i < MIN(size, PLACES); i++) {
		uint32_t rule;
		TRY(unwind_compile(&unwinder, binary, start + i * MAX(size / PLACES, 1), &rule));
		int given = vote(&unwinder, machine_of(binary), rule);
		votes->with += given > 0;
		votes->without += given < 0;
	}
	return NULL;
}

/*
 * Stripped programs have no symbols to go by, so ask the unwind table about places all over.
 * main() has a veto, as a library that was built otherwise, such as Rust's, may be most of the
 * code.
 */
struct perun_error *program_has_frame_pointers(const char *path, bool *ret)
{
	SCOPED(binary_set) set = { .origin.same_machine = true, .paths.debug_depth = DEBUG_NONE };
	struct binary *binary = NULL;
	TRY(binary_set_add(&set, span_of(path), (struct binary_identity){ 0 }, &binary));
	GElf_Shdr text;
	/* On other machines there is no unwinder here to choose instead. */
	*ret = elf_file_open(path, &binary->code) && !machine_of(binary);
	if (!machine_of(binary) || !elf_file_section(&binary->code, ".text", &text))
		return NULL;
	struct votes all = { 0 }, in_main = { 0 };
	TRY(count_votes(binary, text.sh_addr, text.sh_size, &all));
	TRY(elf_read_symbols(&binary->code, SHT_SYMTAB, &binary->table));
	vec_for_each(symbol, &binary->table.symbols) {
		if (!symbol->open_ended && !strcmp(symbol->name, "main")) {
			TRY(count_votes(binary, symbol->start, symbol->end - symbol->start,
					&in_main));
			break;
		}
	}
	*ret = all.with > all.without && (in_main.with || !in_main.without);
	return NULL;
}
