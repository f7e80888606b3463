import sys

from heldout.client import run_in_worker

status = run_in_worker(sys.argv[1:])
if status is None:
    from heldout.cli import main

    status = main()
sys.exit(status)
