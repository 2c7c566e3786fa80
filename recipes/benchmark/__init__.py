"""hf_cat beside its peers, on the same rows and the same encoder."""
