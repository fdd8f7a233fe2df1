"""The real programs that changes are planted in. Their source comes from Debian's packages."""

from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
STB = Path("/usr/include/stb")
FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
# -Og builds in a third of the time of -O2. The others keep what is planted from being dropped.
FLAGS = ["-Og", "-g", "-fno-omit-frame-pointer", "-fno-ipa-pure-const", "-fno-ipa-modref",
         "-fno-builtin", "-w"]
PRELUDE = [word for name in ("stdio", "stdlib", "string") for word in ("-include", f"{name}.h")]


@dataclass(frozen=True)
class Program:
    name: str
    # Each file that is compiled on its own, with the macros that it needs.
    units: dict
    # The arguments of the run that is counted, and of the longer one that is sampled.
    exact: tuple
    sampled: tuple
    # Functions that may be called twice with the same result.
    repeatable: str
    # Edits that only suit one place: (kind, function, pattern, replacement).
    special: tuple

    @property
    def workload(self):
        """Our own main(), or None if the program has one."""
        path = WORKLOADS / f"{self.name}.c"
        return path if path.exists() else None

    def compile_words(self, unit):
        """The words after the compiler and its flags that compile a unit in the repository."""
        return [*PRELUDE, *(f"-D{macro}" for macro in self.units[unit]), "-x", "c", "-c", unit.name]


IMAGES = Program(
    "images",
    {STB / "stb_image.h": ["STB_IMAGE_IMPLEMENTATION", "STBI_ONLY_PNG", "STBI_ONLY_JPEG",
                           "STBI_ONLY_TGA", "STBI_NO_SIMD", "STBI_NO_LINEAR", "STBI_NO_STDIO"],
     STB / "stb_image_write.h": ["STB_IMAGE_WRITE_IMPLEMENTATION", "STBI_WRITE_NO_STDIO"]},
    ("1",), ("30",),
    r"stbiw__(zlib_countm|zhash|paeth|encode_png_line|crc32|jpg_calcBits|zlib_bitrev)"
    r"|stbi__(paeth|clamp|bit_reverse|zbuild_huffman|build_huffman|build_fast_ac|zeof)",
    (("lost_shortcut", "stbi__jpeg_decode_block", r"if \(r\)", "if (0)"),
     ("lost_shortcut", "stbi__idct_block", r"if \(d\[ 8\]==0", "if (0 && d[8]==0"),
     ("lost_shortcut", "stbi__parse_huffman_block", r"dist == 1", "0"),
     ("lost_shortcut", "stbi__jpeg_decode_block", r"(?s)(do \{.*?)if \(j->code_bits < 16\)",
      r"\1if (j->code_bits <= 24)"),
     ("lost_shortcut", "stbi_write_png_to_mem", r"filter_type != best_filter", "1"),
     ("lost_shortcut", "stbiw__jpg_processDU", r"if\(end0pos == 0\)", "if(0)"),
     ("worse_algorithm", "stbi__zexpand", r"limit \*= 2", "limit += 16"),
     ("worse_algorithm", "stbiw__sbgrowf", r"2\*stbiw__sbm", "1+stbiw__sbm"),
     ("worse_algorithm", "stbi_zlib_compress", r"s2 \+= s1;", "s1 %= 65521; s2 = (s2+s1) % 65521;"),
     ("worse_algorithm", "stbiw__crc32", r"crc = \(crc >> 8\).*;",
      "{\n      crc ^= buffer[i];\n      for (int bit = 0; bit < 8; bit++)\n"
      "         crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);\n   }"),
     ("worse_algorithm", "stbiw__zlib_bitrev", r"while \(codebits--\) \{",
      "for (int bit = 0; bit < 32; bit++) {\n      if (bit >= codebits) continue;")))

FONTS = Program(
    "fonts", {STB / "stb_truetype.h": ["STB_TRUETYPE_IMPLEMENTATION"]},
    ("1", FONT), ("25", FONT),
    r"stbtt_(FindGlyphIndex|GetGlyphBitmapBoxSubpixel|GetGlyphKernAdvance|GetGlyphHMetrics)"
    r"|stbtt__(GetCoverageIndex|GetGlyphClass|GetGlyfOffset|GetGlyphGPOSInfoAdvance|sort_edges"
    r"|compute_crossings_x|ray_intersect_bezier|solve_cubic|cuberoot|sort_edges_ins_sort)"
    r"|ttU?(SHORT|LONG)",
    (("worse_algorithm", "stbtt__sort_edges_quicksort", r"n > 12", "n > 1200"),
     ("worse_algorithm", "stbtt__GetCoverageIndex", r"\(l \+ r\) >> 1", "r"),
     ("worse_algorithm", "stbtt__GetGlyphClass", r"\(l \+ r\) >> 1", "r"),
     ("worse_algorithm", "stbtt__GetGlyphKernInfoAdvance", r"\(l \+ r\) >> 1", "l"),
     ("worse_algorithm", "stbtt__hheap_alloc", r"int count = .*;", "int count = 1;"),
     ("lost_shortcut", "stbtt__hheap_alloc", r"if \(hh->first_free\)", "if (0)"),
     ("lost_shortcut", "stbtt__sort_edges_ins_sort", r"if \(!c\) break;",
      "if (!c) { for (int k = j; k > 0; k--) c += t.y0 < p[k - 1].y0; break; }"),
     ("lost_shortcut", "stbtt_GetGlyphSDF", r"if \(sx > box_x0.*\) \{", "{"),
     ("lost_shortcut", "stbtt__compute_crossings_x", r"if \(y > ay && y < by && x > ax\)", ""),
     ("lost_shortcut", "stbtt__handle_clipped_edge", r" *if \(y0 == y1\) return;\n", "")))

RECORDS = Program(
    "records",
    {Path("/usr/include/jsmn.h"): [], STB / "stb_ds.h": ["STB_DS_IMPLEMENTATION"],
     STB / "stb_sprintf.h": ["STB_SPRINTF_IMPLEMENTATION"]},
    ("1",), ("30",),
    r"stbds_(hash_string|hash_bytes|hm_find_slot|is_key_equal|probe_position|siphash_bytes)"
    r"|stbsp__(real_to_str|strlen_limited|raise_to_power10|lead_sign)|jsmn_fill_token",
    (("worse_algorithm", "stbds_arrgrowf", r"min_cap = 2 \* stbds_arrcap\(a\)", "min_cap += 1"),
     ("worse_algorithm", "stbds_hash_string", r"return hash\+seed", "return (hash+seed) & 0xff"),
     ("worse_algorithm", "stbds_hash_string", r"while \(\*str\)", "while (strlen(str))"),
     ("worse_algorithm", "stbds_stralloc", r"\(blocksize>>1\)", "0"),
     ("worse_algorithm", "jsmn_parse_string", r"parser->pos < len &&",
      "parser->pos < strlen(js) &&"),
     ("worse_algorithm", "jsmn_parse_primitive", r"parser->pos < len &&",
      "parser->pos < strlen(js) &&"),
     ("lost_shortcut", "stbds_hash_bytes", r"len == 4", "0"),
     ("lost_shortcut", "stbds_hm_find_slot", r"bucket->hash\[i\] == hash", "bucket->index[i] >= 0"),
     ("lost_shortcut", "stbds_hmput_key", r"bucket->hash\[i\] == hash", "bucket->index[i] >= 0"),
     ("lost_shortcut", "stbsp_vsprintfcb", r"while \(\(\(stbsp__uintptr\)f\) & 3\)", "while (1)")))

ENOUGH = Program(
    "enough", {Path("/usr/share/doc/zlib1g-dev/examples/enough.c"): []},
    ("76", "8", "14"), ("150", "8", "14"),
    r"map|count|string_clear",
    (("lost_shortcut", "examine", r"if \(been_here\((.*)\)\)", r"if (been_here(\1) && len < 11)"),
     ("lost_shortcut", "examine", r"if \(been_here\((.*)\)\)", r"if (len > 9 && been_here(\1))"),
     ("lost_shortcut", "count", r"if \(got\)", "if (got && len < 10)"),
     ("lost_shortcut", "count", r"if \(got\)", "if (got && syms > 12)"),
     ("worse_algorithm", "been_here", r"length <<= 1;", "length++;"),
     ("worse_algorithm", "been_here", r"length = 16;", "length = 1;"),
     ("worse_algorithm", "been_here", r"offset = \(\(offset \*.*;",
      "for (size_t row = offset; row-- > 0;)\n        offset += row;\n    offset += rem;"),
     ("worse_algorithm", "map", r"\{\n",
      "{\n    size_t rows = 0;\n    for (int n = 3; n < syms; n++)\n        rows += (n - 1) >> 1;\n"
      "    return (rows + (left >> 1) - 1) * (g.max - 1) + len - 1;\n"),
     ("worse_algorithm", "string_printf", r"s->size <<= 1", "s->size++")))

PROGRAMS = {program.name: program for program in (IMAGES, FONTS, RECORDS, ENOUGH)}
