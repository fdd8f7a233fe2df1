"""The kinds of edit, and the seeded choice of their places. Places come from gcov, not from us."""

import random
import re
from dataclasses import dataclass

# What an edit looks like says nothing certain: only its measurement labels it.
COSTLY_KINDS = ("more_calls", "extra_work", "allocation", "logging", "lost_shortcut",
                "worse_algorithm")
CHEAP_KINDS = ("comment", "rename", "guard", "error_path", "set_up_once", "restyle", "lost_check")
# How many edits of a kind each program gets at a hot line, at a cool line of a hot function, and
# at any line at all.
QUOTAS = {"more_calls": (5, 0, 2), "extra_work": (4, 2, 1), "allocation": (4, 1, 1),
          "logging": (3, 1, 1), "comment": (1, 0, 0), "rename": (2, 0, 0), "guard": (2, 0, 1),
          "error_path": (2, 0, 0), "set_up_once": (1, 0, 0), "restyle": (2, 0, 0),
          "lost_check": (1, 0, 1)}
TRIES = 3


@dataclass(frozen=True)
class Site:
    """A line that has code."""
    file: str
    function: str
    first: int  # the function's lines
    last: int
    line: int
    count: int  # of its executions


@dataclass(frozen=True)
class Edit:
    kind: str
    file: str
    function: str
    line: int
    text: str  # all of the file afterwards


def without_comments(line):
    return re.sub(r"//.*|/\*.*?\*/", "", line).strip()


def starts_statement(lines, site):
    code = without_comments(lines[site.line - 1])
    before = next((text for text in map(without_comments, reversed(lines[:site.line - 1]))
                   if text), "")
    return (site.line > site.first and before.endswith((";", "{", "}"))
            and before.count("(") == before.count(")") and not before.startswith("switch")
            and not re.match(r"else|case|default|[{}#]|\w+:|.*\\$", code))


def insert(lines, site, code):
    if not starts_statement(lines, site):
        return None
    indent = re.match(r"\s*", lines[site.line - 1])[0]
    return [*lines[:site.line - 1], *(f"{indent}{line}\n" for line in code.split("\n")),
            *lines[site.line - 1:]]


def replace(lines, site, pattern, replacement):
    line, count = re.subn(pattern, replacement, lines[site.line - 1], count=1)
    return [*lines[:site.line - 1], line, *lines[site.line:]] if count else None


def work(chance):
    size = chance.choice((4, 8, 16, 32, 64))
    return chance.choice((
        f"static unsigned history[{size}];\nfor (int age = {size - 1}; age > 0; age--)\n"
        "   history[age] = history[age - 1] + 1;",
        f"static unsigned digest = 1;\nfor (int pass = 0; pass < {size}; pass++) {{\n"
        "   digest ^= digest << 13;\n   digest += digest >> 7;\n}",
        f"static char marks[{size * 16}];\nmemset(marks, 0, sizeof(marks));\nmarks[0] = 1;",
        f"static int slots[{size}];\nint slot = 0;\nwhile (slot < {size - 1} && slots[slot] >= 0)\n"
        "   slot++;\nslots[slot] = slot;"))


def allocation(chance):
    size = chance.choice((24, 100, 400, 2000))
    return chance.choice((
        f"char *scratch = malloc({size});\nif (scratch)\n   scratch[0] = 0;\nfree(scratch);",
        f"static void *spare;\nfree(spare);\nspare = calloc({size}, 1);",
        'char *label = strdup(__func__);\nfree(label);'))


def logging(chance):
    return chance.choice((
        'static char trail[80];\nsnprintf(trail, sizeof(trail), "in %s", __func__);',
        'if (getenv("TRACE_STEPS"))\n   fprintf(stderr, "%s:%d\\n", __func__, __LINE__);',
        'static char place[80];\nstrcpy(place, __FILE__);\nstrcat(place, __func__);'))


def block(code, head=""):
    return head + "{\n" + "".join(f"   {line}\n" for line in code.split("\n")) + "}"


def something_costly(chance):
    return chance.choice((work, allocation, logging))(chance)


def more_calls(program, lines, site, chance):
    line = without_comments(lines[site.line - 1])
    found = re.search(rf"\b({program.repeatable}) ?\(([^()]|\(([^()]|\([^()]*\))*\))*\)", line)
    if not found or re.search(r"\+\+|--", found[0]):
        return None
    times = chance.choice((1, 2, 3, 5, 9))
    head = f"for (int attempt = 0; attempt < {times}; attempt++)\n   " if times > 1 else ""
    return insert(lines, site, f"{head}{found[0]};")


def rename(_program, lines, site, chance):
    body = "".join(lines[site.first - 1:site.last])
    names = sorted(set(re.findall(r"\b(?:int|float|size_t) (\w+) ?[=;,]", body))
                   & set(re.findall(r"\w+", lines[site.line - 1])))
    if not names:
        return None
    name = chance.choice(names)
    return [*lines[:site.first - 1], re.sub(rf"(?<![.>\w]){name}\b", f"{name}_now", body),
            *lines[site.last:]]


def restyle(_program, lines, site, chance):
    pattern, replacement = chance.choice((
        (r"\+\+(\w+)\)", r"\1 += 1)"), (r"(\w+)\+\+\)", r"\1 += 1)"),
        (r"\((\w+) < (\w+)\)", r"(\2 > \1)"), (r"\((\w+) == (\w+)\)", r"(\2 == \1)"),
        (r"^(\s*)(\w+) \+= (.*);", r"\1\2 = \2 + (\3);"),
        (r"while \((.*)\) \{", r"for (; \1;) {")))
    return replace(lines, site, pattern, replacement)


def lost_check(_program, lines, site, _chance):
    """Drop a test that ends in a jump or an assertion. The output shows if it was needed."""
    if not starts_statement(lines, site) or "else" in lines[site.line]:
        return None
    return replace(lines, site, r"^\s*(if \(.*\) *(return[^;]*|continue|break)"
                   r"|\w*(assert|ASSERT)\(.*\));.*\n", "")


def inserting(make):
    return lambda _program, lines, site, chance: insert(lines, site, make(chance))


MAKERS = {
    "more_calls": more_calls,
    "extra_work": inserting(lambda chance: block(work(chance))),
    "allocation": inserting(lambda chance: block(allocation(chance))),
    "logging": inserting(lambda chance: block(logging(chance))),
    "comment": inserting(lambda chance: "/* Once for each item: a loop with malloc() here,\n"
                                        " * as in for (;;) free(p), would be slow. */"),
    "rename": rename,
    "guard": inserting(lambda chance: block(chance.choice((
        "static unsigned long visits;\nvisits++;",
        "static volatile int cancelled;\nif (cancelled)\n   abort();")))),
    "error_path": inserting(lambda chance: block("static volatile int failed;\n" + block(
        something_costly(chance) + chance.choice(("\nabort();", "")), "if (failed) "))),
    "set_up_once": inserting(lambda chance: block("static int ready;\n" + block(
        something_costly(chance) + "\nready = 1;", "if (!ready) "))),
    "restyle": restyle,
    "lost_check": lost_check,
}


def weights_of(sites):
    """For each of the three sorts of place in QUOTAS, how likely each site is to be drawn."""
    hottest = {}
    for site in sites:
        hottest[site.function] = max(hottest.get(site.function, 0), site.count)
    return ([site.count for site in sites],
            [hottest[site.function] * (site.count * 30 < hottest[site.function]) for site in sites],
            [1] * len(sites))


def draw(program, kind, sources, sites, weights, chance):
    for site in chance.choices(sites, weights, k=20000):
        lines = MAKERS[kind](program, sources[site.file], site, chance)
        if lines:
            yield Edit(kind, site.file, site.function, site.line, "".join(lines))


def special_edit(sources, sites, kind, function, pattern, replacement):
    for site in [site for site in sites if site.function == function][:1]:
        lines = sources[site.file]
        body = "".join(lines[site.first - 1:site.last])
        found = re.search(pattern, body)
        if found:
            yield Edit(kind, site.file, function, site.first + body.count("\n", 0, found.end() - 1),
                       "".join([*lines[:site.first - 1], re.sub(pattern, replacement, body, 1),
                                *lines[site.last:]]))


def plan(program, sources, sites):
    """(name, edits) for each change, in mixed order. Its first edit that works is to be taken."""
    changes = [(f"{special[0]}-{number}", special_edit(sources, sites, *special))
               for number, special in enumerate(program.special)]
    weights = weights_of(sites)
    for kind, quotas in QUOTAS.items():
        for place, quota, weight in zip(("hot", "cool", "any"), quotas, weights):
            for number in range(quota):
                name = f"{kind}-{place}{number}"
                chance = random.Random(f"{program.name} {name}")
                changes.append((name, draw(program, kind, sources, sites, weight, chance)))
    return sorted(changes, key=lambda change: random.Random(change[0]).random())
