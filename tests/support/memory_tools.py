"""Small files in the formats of Massif, DHAT and Memcheck."""

import json
from xml.sax.saxutils import escape


def snapshot(number, time, heap, tree="empty", stacks=0):
    return (f"#-----------\nsnapshot={number}\n#-----------\ntime={time}\nmem_heap_B={heap}\n"
            f"mem_heap_extra_B=8\nmem_stacks_B={stacks}\nheap_tree={tree}\n")


HEADER = "desc: (none)\ncmd: ./app 1\ntime_unit: ms\n"
MASSIF = HEADER + snapshot(0, 0, 0) + snapshot(1, 5, 100, """\
peak
n3: 100 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.
 n1: 60 0x1010: reserve (vec.h:3)
  n2: 60 0x1010: int ns::grow<int>(int) const (a (1).cc:9)
   n1: 50 0x2020: main (in /opt/my (old)/app)
    n0: 50 0x3030: (below main) (libc-start.c:308)
   n0: 10 in 2 places, all below massif's threshold (1.00%)
 n0: 35 0x4040: ??? (in /lib/libz.so.1)
 n0: 5 in 1 place, below massif's threshold (1.00%)""") + snapshot(2, 7, 40, stacks=64)


def dhat(frames, **members):
    point = {"tb": 30, "tbk": 3, "gb": 20, "eb": 10, "fs": list(range(1, len(frames) + 1))}
    return json.dumps({"dhatFileVersion": 2, "mode": "rust-heap", "bklt": True, "bkacc": False,
                       "cmd": "app", "pps": [point], "ftbl": ["[root]", *frames], **members})


DHAT = dhat(["0x10: alloc::vec::Vec<T,A>::push (vec.rs:498:20)", "0x10: app::fill (main.rs:4:9)",
             "0x20: app::main::h0123456789abcdef (???:0:0)"])


def error(unique, kind, stack, shift=0, leak=None):
    """`stack` is root first, and `leak` is (bytes, the text about them)."""
    frames = "".join(
        f"<frame><ip>{0x1000 + 16 * i + shift:#x}</ip><obj>/opt/app</obj><fn>{escape(name)}</fn>"
        f"<dir>/src</dir><file>app.c</file><line>{10 + i + shift}</line></frame>\n"
        for i, name in enumerate(reversed(stack.split(";"))))
    what = (f"<xwhat><text>{leak[1]}</text><leakedbytes>{leak[0]}</leakedbytes></xwhat>" if leak
            else "<what>bad</what>")
    return (f"<error><unique>{unique:#x}</unique><tid>1</tid><kind>{kind}</kind>{what}\n"
            f"<stack>{frames}</stack><auxwhat>freed</auxwhat>\n"
            "<stack><frame><ip>0x9</ip><fn>free</fn></frame></stack></error>\n")


def memcheck(*parts):
    return ('<?xml version="1.0"?>\n<valgrindoutput>\n<protocolversion>4</protocolversion>\n'
            "<protocoltool>memcheck</protocoltool>\n<args><argv><exe>./app</exe></argv></args>\n"
            + "".join(parts) + "</valgrindoutput>\n")


MEMCHECK = memcheck(
    error(0, "InvalidRead", "main;parse(char const*)"),
    "<status><state>FINISHED</state></status>\n",
    error(1, "Leak_IndirectlyLost", "main;link;malloc",
          leak=(32, "32 bytes in loss record 1 of 2")),
    error(2, "Leak_DefinitelyLost", "main;make;malloc",
          leak=(48, "48 (16 direct, 32 indirect) bytes in loss record 2 of 2")),
    "<errorcounts><pair><count>7</count><unique>0x0</unique></pair>"
    "<pair><count>5</count><unique>0x9</unique></pair></errorcounts>\n")
