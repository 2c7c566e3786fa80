"""`hf-cat label`: a local page for labelling, with the model in the loop."""
