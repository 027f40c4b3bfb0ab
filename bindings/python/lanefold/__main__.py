"""`python -m lanefold` is the `lanefold` command."""

from _lanefold_command import main

if __name__ == "__main__":
    main()
