"""`python -m bayessim` is the `bayessim` command."""

from bayessim.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
