"""Files to tables and back: formats, and writing that is whole or not at all."""
