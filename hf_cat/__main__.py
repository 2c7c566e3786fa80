"""`python -m hf_cat`, which is also what `accelerate launch -m hf_cat` runs."""

from hf_cat.cli.main import main

main()
