"""Made-up findings, in the two shapes that 'diffkemp compare' writes."""

FUNCTIONS = """\
old-snapshot: /snapshots/old/
new-snapshot: /snapshots/new/
results:
- function: vfs_read
  diffs:
  - function: check_range
    old-callstack: &id001
    - name: verify_area
      file: fs/read.c
      line: 40
    - name: check_range
      file: fs/area.c
      line: 12
    new-callstack: *id001
  - function: vfs_read
    old-callstack: []
    new-callstack: []
- function: take_lock
  diffs:
  - function: SPIN_LIMIT
    old-callstack:
    - {name: SPIN_LIMIT (macro), file: kernel/lock.c, line: 7}
    new-callstack:
    - {name: SPIN_LIMIT (macro), file: kernel/lock.c, line: 9}
definitions:
  check_range:
    kind: function
    old: {line: 3, file: fs/range.c, end-line: 9}
    new: {line: 5, file: fs/range.c, end-line: 14}
"""
SYSCTL = """\
old-snapshot: /snapshots/old/
new-snapshot: /snapshots/new/
results:
- sysctl: kernel.spin
  results:
  - function: take_lock
    diffs:
    - {function: take_lock, old-callstack: [], new-callstack: []}
definitions: {}
"""
