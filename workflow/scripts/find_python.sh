#!/bin/sh
# Print a Python that can install the workflow: the one that is given, or else the first that is found.
#
# Snakemake needs `immutables`, which has wheels for 3.11 to 3.13. A later Python has to compile it.

has_wheels() { "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null; }
is_later() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; }

use() {
  echo "Using $1, which is $("$1" --version).$2" >&2
  echo "$1"
  exit 0
}

[ $# -gt 0 ] || set -- python3 python3.13 python3.12 python3.11 python
for python; do
  has_wheels "$python" && use "$python"
done
for python; do
  is_later "$python" && command -v cc >/dev/null && use "$python" " It will compile one package."
done
echo "heldout needs Python 3.11, 3.12 or 3.13, or a later one and a C compiler. Tried: $*." >&2
echo "Install one, and name it if it is not on the PATH: make PYTHON=/path/to/python3.13" >&2
exit 1
