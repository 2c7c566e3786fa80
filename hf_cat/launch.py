import os


def is_main_process() -> bool:
    """Every launcher sets these two, and asking Accelerate would mean importing torch."""
    return "WORLD_SIZE" not in os.environ or os.environ.get("RANK", "0") == "0"
