"""The `hf-cat` command. Each module imports torch only once its input has passed its checks."""
