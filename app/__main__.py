"""`python -m lesionqc` runs the `lesionqc` command."""

from .cli import main

if __name__ == "__main__":
    main()
