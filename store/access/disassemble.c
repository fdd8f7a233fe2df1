#include "access/disassemble.h"

#include <Zydis/Zydis.h>
#include <stdio.h>

#include "symbols/binary.h"

/** The code of one symbol. */
struct body {
	uint64_t address, size;
	const uint8_t *bytes; /* NULL if it is not at hand */
	uint16_t machine;
};

static struct perun_error *find_in_binary(const struct perun_profile *profile,
					  struct binary_set *binaries, const struct site *site,
					  struct body *ret)
{
	vec_for_each(object, &vec_last(&profile->runs)->objects) {
		struct binary_identity identity = { .id = build_id_parse(object->build_id) };
		if (!identity.id.size || !span_is(span_basename(span_of(object->path)),
						  profile->functions.at[site->function].object))
			continue;
		struct binary *binary = NULL;
		TRY(binary_set_add(binaries, span_of(object->path), identity, &binary));
		TRY(binary_open(binaries, binary));
		const struct symbol *symbol = symbol_table_find(&binary->table, site->address);
		if (symbol)
			*ret = (struct body){ symbol->start, symbol->end - symbol->start,
					      binary_code(binary, symbol),
					      binary->code.header.e_machine };
	}
	return NULL;
}

static struct perun_error *find_body(const struct perun_profile *profile,
				     struct binary_set *binaries, const struct site *site,
				     struct body *ret)
{
	vec_for_each(code, &profile->codes) {
		if (code->function == site->function &&
		    site->address - code->address < code->size) {
			*ret = (struct body){ code->address, code->size,
					      profile->code_bytes.at + code->first_byte,
					      code->machine };
			return NULL;
		}
	}
	return find_in_binary(profile, binaries, site, ret);
}

/* Gives its length. What is no instruction, such as a table in the code, is taken bytewise. */
static size_t decode(const struct body *body, uint64_t offset, uint64_t address, char *text,
		     size_t room)
{
	bool is_wide = body->machine == EM_X86_64;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder,
			 is_wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  (ZyanUPointer)ZYDIS_PADDING_DISABLED);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, body->bytes + offset, body->size - offset,
						&instruction, operands)) &&
	    ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
							 instruction.operand_count_visible, text,
							 room, address, NULL)))
		return instruction.length;
	snprintf(text, room, ".byte 0x%02x", body->bytes[offset]);
	return 1;
}

struct listing {
	const struct perun_profile *profile;
	const struct site_cost *next, *end; /* the costs that have no row yet */
	struct string_pool *strings;
	annotated_row_vec *rows;
};

/* Give @row the costs of @function at addresses before @end. */
static struct perun_error *add_row(struct listing *listing, struct annotated_row row,
				   uint32_t function, uint64_t end)
{
	row.file = "";
	for (; listing->next < listing->end && listing->next->site->function == function &&
	       listing->next->site->address <= end - 1;
	     listing->next++) {
		row.value += listing->next->value;
		row.samples += listing->next->samples;
		row.file = string_at(&listing->profile->texts, listing->next->site->file);
		row.line = listing->next->site->line;
	}
	return vec_push(listing->rows, row);
}

static struct perun_error *list_body(struct listing *listing, const struct body *body)
{
	uint32_t function = listing->next->site->function;
	/* A JIT's code may move, so count from its start. */
	uint64_t start = strcmp(listing->profile->functions.at[function].object, "[jit]")
				 ? body->address
				 : 0;
	for (uint64_t offset = 0; offset < body->size;) {
		char text[256];
		struct annotated_row row = { start + offset,
					     .follows_gap = !offset && listing->rows->count };
		uint64_t length = decode(body, offset, row.address, text, sizeof(text));
		/* A sample is at the start of an instruction, which sets a wrong decoding right. */
		for (const struct site_cost *cost = listing->next;
		     cost < listing->end && cost->site->function == function &&
		     cost->site->address - body->address < offset + length;
		     cost++)
			if (cost->site->address - body->address > offset)
				length = cost->site->address - body->address - offset;
		TRY(string_keep(listing->strings, span_of(text), &row.text));
		offset += length;
		TRY(add_row(listing, row, function, body->address + offset));
	}
	return NULL;
}

struct perun_error *disassemble(struct perun_profile *profile,
				const struct annotate_options *options,
				const struct site_cost *costs, size_t count,
				struct string_pool *strings, struct annotation *annotation)
{
	SCOPED(binary_set) binaries = { .paths = { .symfs = options->symfs,
						   .debug_depth = DEBUG_NONE } };
	struct listing listing = { profile, costs, costs + count, strings,
				   &annotation->instructions };
	while (listing.next < listing.end) {
		const struct site *site = listing.next->site;
		struct body body = { 0 };
		TRY(find_body(profile, &binaries, site, &body));
		if (body.bytes && body.address + body.size > body.address &&
		    (body.machine == EM_X86_64 || body.machine == EM_386)) {
			TRY(list_body(&listing, &body));
			continue;
		}
		TRY(profile_warn(
			profile,
			body.bytes
				? "'%s' is shown by address alone, as only x86 code is disassembled"
				: "the code of '%s' is not at hand; it needs the same build (see --symfs), a jitdump, or for the kernel 'import --vmlinux'",
			annotation->function->name));
		TRY(add_row(&listing, (struct annotated_row){ .address = site->address },
			    site->function, site->address + 1));
	}
	return NULL;
}
