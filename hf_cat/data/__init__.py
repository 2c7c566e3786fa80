"""From files, folders and tables to labelled texts. Nothing here imports torch."""
