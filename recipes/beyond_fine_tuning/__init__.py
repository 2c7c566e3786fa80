"""The experiments of "Beyond Fine-tuning" (Garg et al., 2020)."""
