"""The entry point of ``python -m costsweep``, which runs the command."""

from costsweep._app import main

if __name__ == "__main__":
    raise SystemExit(main())
