"""`python -m MamaMiaLib` is the `mamamia` command."""

from MamaMiaLib.cli import main

main()
