"""``python -m steadyrank``."""

from steadyrank.cli.main import main

if __name__ == "__main__":
    main()
