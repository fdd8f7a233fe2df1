/*
 * A block starts with one comparison, which calls enter() only if the function has changed, and it
 * adds to two counters. A call or a return just leaves a mark that makes that comparison fail.
 */
#include "tool.h"

struct run *all_runs;
struct probe *all_probes;

struct translation {
	IRSB *out;
	struct block *block;
	Addr start;
	/* The instructions that are not counted yet; the last is the current one. */
	Addr first, address;
	uint8_t lengths[128], count;
	Addr fetched_line;
	IRExpr *loaded; /* the address that the current instruction has read */
};

static IRExpr *constant(uint64_t value)
{
	return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *pointer_to(const void *pointer)
{
	return constant((uintptr_t)pointer);
}

static IRExpr *evaluate(const struct translation *to, IRType type, IRExpr *expression)
{
	IRTemp temporary = newIRTemp(to->out->tyenv, type);
	addStmtToIRSB(to->out, IRStmt_WrTmp(temporary, expression));
	return IRExpr_RdTmp(temporary);
}

static IRExpr *load(const struct translation *to, const void *word)
{
	return evaluate(to, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, pointer_to(word)));
}

static void store(const struct translation *to, const void *word, IRExpr *value)
{
	addStmtToIRSB(to->out, IRStmt_Store(Iend_LE, pointer_to(word), value));
}

static void add(const struct translation *to, const uint64_t *counter, IRExpr *amount)
{
	store(to, counter,
	      evaluate(to, Ity_I64, IRExpr_Binop(Iop_Add64, load(to, counter), amount)));
}

#define CALL(to, guard, function, arguments) \
	call(to, guard, #function, (void *)(function), arguments)
static void call(const struct translation *to, IRExpr *guard, const char *name, void *function,
		 IRExpr **arguments)
{
	IRDirty *helper = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(function), arguments);
	helper->guard = guard ? guard : helper->guard;
	addStmtToIRSB(to->out, IRStmt_Dirty(helper));
}

static struct location location_of(const struct translation *to, Addr address)
{
	struct location location = to->block->start;
	location.offset += address - to->start;
	return location;
}

static void count_run(struct translation *to)
{
	if (!to->count)
		return;
	struct run *run = keep(offsetof(struct run, lengths) + to->count);
	run->next = all_runs;
	run->start = location_of(to, to->first);
	run->length_count = to->count;
	VG_(memcpy)(run->lengths, to->lengths, to->count);
	all_runs = run;
	add(to, &running.instructions, constant(to->count));
	add(to, &run->count, load(to, &running.collecting));
	to->count = 0;
}

static IRExpr *new_probe(const struct translation *to, enum metric metric, Int size)
{
	/* Saving all registers is one access, of which only the start is modelled. */
	enum {
		LARGEST_ACCESS = 32
	};
	struct probe *probe = keep(sizeof(*probe));
	*probe = (struct probe){ { 0 },
				 to->address,
				 size < LARGEST_ACCESS ? (uint32_t)size : LARGEST_ACCESS,
				 metric,
				 location_of(to, to->address),
				 all_probes };
	return pointer_to(all_probes = probe);
}

static void begin_instruction(struct translation *to, Addr address, UInt length)
{
	if (to->count == COUNT_OF(to->lengths))
		count_run(to);
	to->first = to->count ? to->first : address;
	to->address = address;
	to->lengths[to->count++] = (uint8_t)length;
	to->loaded = NULL;
	/* Within a line, only the first fetch can miss. */
	Addr line = (address + length - 1) / options.i1.line;
	if (options.caches && length && line != to->fetched_line)
		CALL(to, NULL, model_fetch, mkIRExprVec_1(new_probe(to, I1_MISSES, (Int)length)));
	to->fetched_line = line;
}

static void access(struct translation *to, IRExpr *guard, IRExpr *address, Int size, bool is_write)
{
	if (is_write && to->loaded && eqIRAtom(to->loaded, address))
		return;
	to->loaded = is_write ? NULL : address;
	CALL(to, guard, model_access, mkIRExprVec_2(new_probe(to, D1_MISSES, size), address));
}

static Int size_of(const struct translation *to, const IRExpr *value)
{
	return sizeofIRType(typeOfIRExpr(to->out->tyenv, value));
}

static void model_memory(struct translation *to, const IRStmt *statement)
{
	IRType wide, narrow;
	switch (statement->tag) {
	case Ist_WrTmp:
		if (statement->Ist.WrTmp.data->tag == Iex_Load)
			access(to, NULL, statement->Ist.WrTmp.data->Iex.Load.addr,
			       size_of(to, statement->Ist.WrTmp.data), false);
		break;
	case Ist_Store:
		access(to, NULL, statement->Ist.Store.addr, size_of(to, statement->Ist.Store.data),
		       true);
		break;
	case Ist_LoadG:
		typeOfIRLoadGOp(statement->Ist.LoadG.details->cvt, &wide, &narrow);
		access(to, statement->Ist.LoadG.details->guard, statement->Ist.LoadG.details->addr,
		       sizeofIRType(narrow), false);
		break;
	case Ist_StoreG:
		access(to, statement->Ist.StoreG.details->guard,
		       statement->Ist.StoreG.details->addr,
		       size_of(to, statement->Ist.StoreG.details->data), true);
		break;
	case Ist_CAS:
		access(to, NULL, statement->Ist.CAS.details->addr,
		       size_of(to, statement->Ist.CAS.details->dataLo), true);
		break;
	case Ist_Dirty:
		if (statement->Ist.Dirty.details->mFx != Ifx_None)
			access(to, NULL, statement->Ist.Dirty.details->mAddr,
			       statement->Ist.Dirty.details->mSize, false);
		break;
	default:
		break;
	}
}

static void before_exit(struct translation *to, const IRStmt *statement, UInt length)
{
	count_run(to);
	if (!options.branches)
		return;
	/* Valgrind may turn a branch round, so that the exit is to the next instruction. */
	IRExpr *taken = statement->Ist.Exit.guard;
	if (statement->Ist.Exit.dst->Ico.U64 == to->address + length)
		taken = evaluate(to, Ity_I1, IRExpr_Unop(Iop_Not1, taken));
	CALL(to, NULL, model_branch,
	     mkIRExprVec_2(new_probe(to, BRANCH_MISSES, 0),
			   evaluate(to, Ity_I64, IRExpr_Unop(Iop_1Uto64, taken))));
}

static void begin_block(const struct translation *to, const VexGuestLayout *layout,
			const VexGuestExtents *extents)
{
	struct block *block = to->block;
	IRExpr *has_moved = evaluate(to, Ity_I1,
				     IRExpr_Binop(Iop_CmpNE64, load(to, &running.position),
						  pointer_to(position_of(block))));
	CALL(to, has_moved, enter,
	     mkIRExprVec_2(pointer_to(block),
			   evaluate(to, Ity_I64, IRExpr_Get(layout->offset_SP, Ity_I64))));
	if (!options.flops)
		return;
	block->size = extents->len[0];
	block->code = VG_(memcpy)(keep(block->size), (const void *)to->start, block->size);
	CALL(to, NULL, note_visit, mkIRExprVec_1(pointer_to(block)));
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word)
{
	struct translation to = { deepCopyIRSBExceptStmts(in), block_at(extents->base[0]),
				  .start = extents->base[0] };
	Int at = 0;
	UInt length = 0;
	/* What comes first checks whether the code has changed. */
	while (at < in->stmts_used && in->stmts[at]->tag != Ist_IMark)
		addStmtToIRSB(to.out, in->stmts[at++]);
	begin_block(&to, layout, extents);
	for (; at < in->stmts_used; at++) {
		IRStmt *statement = in->stmts[at];
		if (statement->tag == Ist_IMark)
			begin_instruction(&to, statement->Ist.IMark.addr,
					  length = statement->Ist.IMark.len);
		else if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring)
			before_exit(&to, statement, length);
		else if (options.caches)
			model_memory(&to, statement);
		if (statement->tag != Ist_NoOp)
			addStmtToIRSB(to.out, statement);
	}
	count_run(&to);
	if (options.branches && in->next->tag != Iex_Const &&
	    (in->jumpkind == Ijk_Boring || in->jumpkind == Ijk_Call))
		CALL(&to, NULL, model_jump,
		     mkIRExprVec_2(new_probe(&to, BRANCH_MISSES, 0), in->next));
	if (in->jumpkind == Ijk_Call || in->jumpkind == Ijk_Ret)
		store(&to, &running.position,
		      constant(in->jumpkind == Ijk_Call ? AFTER_CALL : AFTER_RETURN));
	return to.out;
}
